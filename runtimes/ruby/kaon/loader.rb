# frozen_string_literal: true

require_relative "cache"
require_relative "bundle"

module Kaon
  # Finds and loads the function's code.
  class Loader
    ADVICE = "Name the handler with --handler FILE.FUNCTION"
    USUAL_FILES = %w[main handler app].freeze
    MAX_NAMES_SHOWN = 30
    CONSTANT = /\A[A-Z]\w*(::[A-Z]\w*)*\z/

    # The two halves of the handler, FILE.NAME.
    attr_reader :file, :name

    def initialize(order)
      @order = order
      @root = order["root"]
      @file, _, @name = order["handler"].rpartition(".")
      @file = usual_file if order["handler"] == "main.handler"
      return unless @file.empty?

      raise LoadFailure, "the handler '#{@name}' should be FILE.FUNCTION, such as main.#{@name}"
    end

    # Runs the block with the function's folder, variables, gems and cache in place.
    def within(&block)
      Dir.chdir(@root)
      ENV.update(@order["env"])
      open_gems
      $LOAD_PATH.push(@root, path("lib")) # last, so that no file of the user's hides a standard one
      CompileCache.new(@root, @order["cacheFrom"], @order["cacheTo"]).use(&block)
    end

    def path(relative) = "#{@root}/#{relative}"

    def file?(relative) = File.file?(path(relative))

    def require_entry
      return require(entry) if File.file?(entry)

      files = Dir.glob("**/*", base: @root).select { file?(_1) }
      raise LoadFailure, "there is no #{@file}.rb; the files are: #{listing(files)}\n#{ADVICE}"
    end

    def entry = path("#{@file}.rb")

    # A top-level method, a constant, or a constant's method as in Shop::bill. Nil if there is none.
    def find(name)
      return constant(name) if CONSTANT.match?(name)

      owner, _, last = name.rpartition("::")
      receiver = owner.empty? ? TOPLEVEL_BINDING.receiver : constant(owner)
      receiver.method(last) if receiver.respond_to?(last, true)
    end

    # For a message that says what was not found.
    def describe_methods
      main = TOPLEVEL_BINDING.receiver
      names = Object.private_instance_methods(false) + main.singleton_methods
      listing(names.select { main.method(_1).source_location&.first == entry }.map(&:to_s))
    end

    private

    def open_gems
      Bundle.activate(@root, @order["dependencies"]) if file?("Gemfile")
    end

    # Beside config.ru, app.rb is a part of the Rack app, and may not load by itself.
    def usual_file
      return @file if file?("config.ru") || file?("main.ru")

      USUAL_FILES.find { file?("#{_1}.rb") } || @file
    end

    def constant(name)
      Object.const_get(name) if CONSTANT.match?(name) && Object.const_defined?(name)
    end

    def listing(names)
      shown = names.min_by(MAX_NAMES_SHOWN) { [_1.count("/"), _1] }
      more = " and #{names.size - shown.size} more" if names.size > shown.size
      shown.empty? ? "none" : "#{shown.join(', ')}#{more}"
    end
  end
end
