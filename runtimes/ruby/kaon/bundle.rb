# frozen_string_literal: true

module Kaon
  # Where a Gemfile's gems are found: in the function's own folder, or else on the machine.
  # Builds and instances both use this, so that they agree.
  module Bundle
    LEFT_OUT = "development:test"

    class << self
      # Where `bundle install` puts gems when its path is vendor/bundle.
      def vendored(root) = "#{root}/vendor/bundle/ruby/#{RbConfig::CONFIG['ruby_version']}"

      def configure(root, home)
        ENV["BUNDLE_WITHOUT"] ||= LEFT_OUT
        ENV.update(
          "BUNDLE_APP_CONFIG" => nil, # Ruby's stock image sets it, which hides .bundle/config
          "BUNDLE_GEMFILE" => "#{root}/Gemfile",
          "BUNDLE_PATH" => nil,
          "BUNDLE_PATH__SYSTEM" => "true", # which means GEM_HOME, with GEM_PATH in view
          "BUNDLE_VERSION" => "system",
          "GEM_HOME" => home,
          "GEM_PATH" => [home, *Gem.path].join(":")
        )
        Gem.clear_paths
      end

      # Limits `require` to the versions in Gemfile.lock.
      def activate(root, dependencies)
        configure(root, dependencies || vendored(root))
        Gem.loaded_specs.clear # or Bundler refuses other versions of the gems that the runtime uses
        require "bundler"
        Bundler.setup
        replace_json
      end

      private

      # The runtime needed JSON before it knew of the Gemfile, which may want another version.
      def replace_json
        return if Gem.loaded_specs["json"].then { _1.nil? || _1.default_gem? }

        Object.__send__(:remove_const, :JSON)
        $LOADED_FEATURES.reject! { _1.match?(%r{/json(\.rb\z|/)}) }
        require "json"
      end
    end
  end
end
