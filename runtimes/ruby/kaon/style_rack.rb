# frozen_string_literal: true

require_relative "rack_environment"
require_relative "rack_reply"

module Kaon
  # The `rack` style: config.ru or an app object, for Rack 2 and 3.
  class StyleRack
    USUAL_NAMES = %w[app APP App Sinatra::Application].freeze

    # Runs config.ru where there is no rack gem to do it.
    class Builder
      def self.parse_file(path)
        source = File.read(path, encoding: "bom|utf-8")
        builder = new
        scope = TOPLEVEL_BINDING.eval("->(builder) { builder.instance_eval { binding } }")
        scope.call(builder).eval(source, path)
        builder.to_app
      end

      def initialize
        @layers = []
      end

      def use(middleware, *arguments, **options, &block)
        @layers.unshift(->(app) { middleware.new(app, *arguments, **options, &block) })
      end

      def run(app = nil, &block)
        @app = app || block
      end

      def to_app
        raise LoadFailure, "config.ru does not call `run`" unless @app

        @layers.reduce(@app) { |app, layer| layer.call(app) }
      end
    end

    def self.usual_app(loader)
      USUAL_NAMES.lazy.filter_map { app_named(loader, _1) }.first
    end

    # A method with no parameters gives the app, and a class without `call` makes it.
    def self.app_named(loader, name)
      app = loader.find(name)
      app = app.call if app.is_a?(Method) && app.arity.zero?
      app = app.new if app.is_a?(Class) && !app.respond_to?(:call) && app.method_defined?(:call)
      app if app.respond_to?(:call)
    end

    def initialize(order)
      ENV["RACK_ENV"] = "production" # or frameworks show their stack traces to every caller
      loader = Loader.new(order)
      @app = loader.within { find_app(loader) }
      @environment = RackEnvironment.new(order)
    end

    def answer(request)
      env = @environment.for(request)
      status, headers, body = @app.call(env)
      RackReply.new(request, status, headers).deliver(body, env["rack.input"])
    ensure
      body.close if body.respond_to?(:close)
    end

    private

    def find_app(loader)
      rackup = loader.name == "ru" ? "#{loader.file}.ru" : rackup_for(loader)
      return read_rackup(loader.path(rackup)) if rackup

      loader.require_entry
      app = StyleRack.app_named(loader, loader.name)
      if app.is_a?(Method) && app.parameters.dig(0, 1) == :event
        raise LoadFailure, "#{loader.name} takes an event: deploy it with --style event"
      end

      app ||= StyleRack.usual_app(loader) if loader.name == "handler"
      app or raise LoadFailure, "#{loader.entry} has no Rack app '#{loader.name}'"
    end

    # The default handler means config.ru, if there is one.
    def rackup_for(loader)
      ["#{loader.file}.ru", "config.ru"].find { loader.file?(_1) } if loader.name == "handler"
    end

    def read_rackup(path)
      app = builder.parse_file(path)
      app.is_a?(Array) ? app.first : app # Rack 2 adds options
    end

    def builder
      require "rack"
      ::Rack::Builder
    rescue LoadError => e
      e.path == "rack" ? Builder : raise
    end
  end
end
