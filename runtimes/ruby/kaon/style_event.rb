# frozen_string_literal: true

require_relative "context"
require_relative "event"
require_relative "loader"

module Kaon
  # The `event` style: handler(event, context) returns the reply.
  class StyleEvent
    KEYWORDS = %i[key keyreq].product(%i[event context]).freeze

    def initialize(order)
      @order = order
      loader = Loader.new(order)
      @handler = with_two_parameters(loader.within { find_handler(loader) })
    end

    def answer(request)
      event = Event.new(request, @order["function"])
      Replies.deliver(request, @handler.call(event, Context.new(request, @order)))
    rescue BadRequest => e
      raise if request.answered?

      Replies.deliver(request, Response.new("#{e.message}\n", 400))
    end

    private

    def find_handler(loader)
      rack = loader.file?("config.ru")
      loader.require_entry unless rack && !File.file?(loader.entry)
      handler = loader.find(loader.name)
      return handler if handler.is_a?(Method) || handler.is_a?(Proc)
      return handler.method(:call) if handler.respond_to?(:call)

      if loader.name == "handler" && (rack || StyleRack.usual_app(loader))
        raise LoadFailure, "this is a Rack app: deploy it with --style rack"
      end

      raise LoadFailure, "#{loader.entry} has no function '#{loader.name}'; " \
                         "it has: #{loader.describe_methods}\n#{Loader::ADVICE}"
    end

    # A handler may leave out the parameters that it does not use, or take them as keywords.
    def with_two_parameters(handler)
      kinds = handler.parameters.map(&:first)
      keywords = (handler.parameters & KEYWORDS).map(&:last)
      check_arity(handler, kinds.count(:req))
      count = kinds.include?(:rest) ? 2 : kinds.count(:req) + kinds.count(:opt)
      return handler if count >= 2 && keywords.empty?

      lambda do |event, context|
        named = { event: event, context: context }.slice(*keywords)
        handler.call(*[event, context].first(count), **named)
      end
    end

    def check_arity(handler, needed)
      return if needed <= 2

      place = handler.source_location&.join(":")
      raise LoadFailure, "#{place}: the handler needs #{needed} arguments, not (event, context)"
    end
  end
end
