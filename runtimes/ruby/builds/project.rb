# frozen_string_literal: true

module Kaon
  # Makes the source in the working folder fit for Bundler here, whatever machine it came from.
  module Project
    FILES = %w[Gemfile Gemfile.lock .ruby-version .bundle/config].freeze
    # These would send gems elsewhere, or refuse to add this machine's platform to the lock file.
    LOCAL_SETTINGS = /^BUNDLE_(PATH|PATH__SYSTEM|DEPLOYMENT|FROZEN|DISABLE_SHARED_GEMS):.*\n?/
    # Under --any-ruby, a source may have been written for another Ruby, and its Bundler.
    DEMANDS = {
      "Gemfile" => /^[ \t]*ruby[ (].*/,
      "Gemfile.lock" => /^(RUBY VERSION|BUNDLED WITH)\n.*\n?/
    }.freeze

    def self.prepare
      FILES.select { File.file?(_1) }.each do |file|
        text = File.read(file, mode: "rb:bom|utf-8")
        text = text.encode(Encoding::UTF_8).b.gsub("\r\n", "\n")
        text = text.gsub(LOCAL_SETTINGS, "") if file == ".bundle/config"
        text = text.gsub(DEMANDS[file], "") if DEMANDS[file] && ARGV.include?("--any-ruby")
        File.binwrite(file, text)
      end
    end
  end
end
