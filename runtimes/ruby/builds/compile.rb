# frozen_string_literal: true

# The `compile` step: puts the settled Gemfile.lock in place, since an instance cannot write one.

require "fileutils"
require_relative "project"

Kaon::Project.prepare
File.binwrite("Gemfile.lock", File.binread("#{ENV.fetch('KAON_DEPENDENCIES')}/Gemfile.lock"))
FileUtils.rm_rf(["vendor/bundle", *Dir.glob("vendor/cache/*.gem")]) # they are installed by now
