# frozen_string_literal: true

# The `dependencies` step: installs the gems that the machine lacks, and settles Gemfile.lock.

require "English"
require "fileutils"
require_relative "../kaon/bundle"
require_relative "project"

BUNDLE = [RbConfig.ruby, "-e", "load Gem.activate_bin_path('bundler', 'bundle')", "--"].freeze

root = ENV.fetch("KAON_ROOT")
home = ENV.fetch("KAON_DEPENDENCIES")
$stdout.sync = true

Kaon::Project.prepare
FileUtils.mkdir_p(home)
vendored = Kaon::Bundle.vendored(root)
FileUtils.cp_r("#{vendored}/.", home) if File.directory?(vendored)
Kaon::Bundle.configure(root, home)
ENV.update("BUNDLE_USER_CACHE" => ENV.fetch("KAON_CACHE"), "BUNDLE_GLOBAL_GEM_CACHE" => "true",
           "BUNDLE_SILENCE_ROOT_WARNING" => "true")

# The gems at hand come first, so that a source which needs no gem server never waits for one.
output = IO.popen([*BUNDLE, "install", "--local", "--no-cache"], err: %i[child out], &:read)
if $CHILD_STATUS.success?
  puts output
elsif !system(*BUNDLE, "install", "--no-cache")
  # Out of reach of a server, Bundler does not say which gem it went there for.
  puts output[/^Could not find.*(\n[a-z].*)*/] if $CHILD_STATUS.exitstatus == 17
  exit 1
end

FileUtils.rm_rf(Dir.glob("cache/*.gem", base: home).map { "#{home}/#{_1}" })
FileUtils.cp("Gemfile.lock", home)
