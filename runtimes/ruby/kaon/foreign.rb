# frozen_string_literal: true

require_relative "loader"
require_relative "rack_environment"

module Kaon
  # What the styles of other platforms share.
  module Foreign
    # Loads code that counts on preinstalled gems, and knows nothing of Bundler.
    class Code < Loader
      # The block requires the preinstalled gems. They win over the function's own.
      def initialize(order, &preinstalled)
        super(order)
        @preinstalled = preinstalled
      end

      # The path of the code's only file. What a build installed does not count.
      def lone_file
        paths = Dir.children(@root).map { path(_1) } - [@order["dependencies"]]
        paths.first if paths.size == 1 && File.file?(paths.first)
      end

      # Every Ruby file but those of vendored gems.
      def sources
        Dir.glob("**/*.rb", base: @root).grep_v(%r{\Avendor/}).map { path(_1) }
      end

      def no_method(name, names)
        LoadFailure.new("there is no method '#{name}'; the code has: #{listing(names.map(&:to_s))}")
      end

      private

      def open_gems
        Gem.use_paths(Gem.dir, [*@order["libraries"], *Gem.path])
        usual = $LOAD_PATH.dup
        @preinstalled.call
        theirs = $LOAD_PATH - usual
        @order["dependencies"] ? super : open_vendored_gems
        $LOAD_PATH.replace(theirs | $LOAD_PATH) # Bundler has taken them out
      end

      # As they came in an archive that was built elsewhere, perhaps with another Ruby.
      def open_vendored_gems
        folders = Dir.glob("vendor/bundle/ruby/*/{gems/*/lib,extensions/*/*/*}", base: @root)
        $LOAD_PATH.unshift(*folders.map { path(_1) })
      end
    end

    PAGE = /\A\s*<(!doctype html|html|head|body|script|h1|div|table|a|p|b|br|!--)[ >]/in

    # For a body that has none: those platforms' proxies guess one.
    def self.content_type(body)
      return "text/html; charset=utf-8" if PAGE.match?(body.byteslice(0, 512).b)
      return "text/plain; charset=utf-8" if text(body).encoding == Encoding::UTF_8

      "application/octet-stream"
    end

    # As UTF-8 if it is that, and otherwise as bytes.
    def self.text(bytes)
      text = bytes.dup.force_encoding(Encoding::UTF_8)
      text.valid_encoding? ? text : bytes.b
    end
  end
end
