# frozen_string_literal: true

require_relative "fields"
require_relative "replies"

module Kaon
  # A handler's second argument: what is running, and for whom.
  class Context
    def self.logger
      @logger ||= begin
        require "logger"
        Logger.new($stderr, level: :info, formatter: method(:format_entry))
      end
    end

    def self.format_entry(level, _time, _program, message)
      "#{level} #{message.is_a?(String) ? message : message.inspect}\n"
    end

    def initialize(request, order)
      @request = request
      @function = order["function"]
      @gateway = order["call"]
    end

    def function_name = @function["name"]

    def namespace = @function["namespace"]

    def revision = @function["revision"]

    def runtime = @function["runtime"]

    def memory_limit = @function["memory"]

    def request_id = attribute("kaon-request-id")

    def trigger = attribute("kaon-trigger")

    # The function whose context.call this is.
    def caller = attribute("kaon-caller")

    def deadline = Time.at(0, @request.header("kaon-deadline").to_i, :millisecond)

    def logger = Context.logger

    def response(body = nil, status = 200, headers = nil) = Response.new(body, status, headers)

    def call(name, data = nil) = Invocation.new(@gateway, @request, namespace, name).perform(data)

    # Leaves out the token, because an error's message may quote this.
    def inspect = "#<Kaon::Context #{request_id}: #{function_name}@#{revision}>"
    alias to_s inspect

    private

    def attribute(name) = @request.header(name)&.then { Fields.unescape(_1) }
  end

  # The function that was called answered with a status from 400.
  class CallError < StandardError
    LONGEST_QUOTE = 2000

    # The kind is the reply's Kaon-Error, or nil if the function chose the status.
    attr_reader :status, :kind, :body

    def initialize(name, status, kind, body)
      @status = status
      @kind = kind
      @body = body
      quote = Fields.text(body.byteslice(0, LONGEST_QUOTE)).strip
      super("#{name} answered #{status}#{" (#{kind})" if kind}#{": #{quote}" unless quote.empty?}")
    end
  end
end
