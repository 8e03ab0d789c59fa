# frozen_string_literal: true

require_relative "foreign"

module Kaon
  # The `kubeless` style: handler(event, context), both hashes, returns a Sinatra body.
  #
  # Kubeless puts a proxy before Sinatra, which passes on no path or query, and of the response only
  # the body. Functions have come to rely on that, so it holds here.
  class StyleKubeless
    METHODS = %w[GET HEAD POST].freeze
    EVENT_HEADERS = %i[event-id event-type event-time event-namespace].freeze
    USUAL_TIMEOUT_MS = 180_000
    MARGIN = 0.25 # seconds before the deadline, at which the router would answer 504

    def initialize(order)
      @own_limit = order["env"]["FUNC_TIMEOUT"].to_f.nonzero?
      code = Foreign::Code.new(order) { %w[sinatra/base timeout].each { require _1 } }
      ENV.update(variables(code, order["function"]))
      @handler = code.within { find_handler(code) }
      @environment = RackEnvironment.new(order)
      @context = { "function-name": @handler.name.to_s, timeout: ENV.fetch("FUNC_TIMEOUT"),
                   runtime: nil, "memory-limit": nil }
    end

    def answer(request)
      return refuse(request, 405, "Use GET or POST") unless METHODS.include?(request.verb)

      event = event_for(request)
      body = Timeout.timeout(seconds_for(request)) { body_of(@handler.call(event, @context.dup)) }
      request.reply("HTTP/1.1 200 \r\ncontent-type: #{Foreign.content_type(body)}\r\n", body)
    rescue BadRequest => e
      refuse(request, 400, e.message)
    rescue Timeout::Error
      refuse(request, 408, "Timeout exceeded")
    end

    private

    # The function's own win, as they are set later.
    def variables(code, function)
      {
        "MOD_NAME" => code.file, "FUNC_HANDLER" => code.name, "FUNC_PORT" => "8080",
        "FUNC_TIMEOUT" => function.fetch("timeout", USUAL_TIMEOUT_MS).fdiv(1000).ceil.to_s,
        "FUNC_RUNTIME" => "ruby#{RUBY_VERSION[/\d+\.\d+/]}",
        "FUNC_MEMORY_LIMIT" => function["memory"].to_s
      }
    end

    # The file's methods go in a module of their own, so they may have any name.
    def find_handler(code)
      path = File.file?(code.entry) ? code.entry : code.lone_file
      code.require_entry unless path # to say what there is
      scope = Module.new
      scope.module_eval(File.read(path, encoding: "bom|utf-8"), path)
      names = scope.instance_methods + scope.private_instance_methods
      scope.instance_method(choose(code, scope, names)).bind(scope.extend(scope))
    end

    # Without the default handler, the only method of two arguments will do.
    def choose(code, scope, names)
      return code.name if names.include?(code.name.to_sym)

      fitting = names.select { scope.instance_method(_1).arity == 2 }
      raise code.no_method(code.name, names) unless code.name == "handler" && fitting.size == 1

      ENV["FUNC_HANDLER"] = fitting.first.to_s
    end

    def event_for(request)
      env = @environment.for(request).update("PATH_INFO" => "/", "QUERY_STRING" => "")
      { data: data_of(request), **attributes(request),
        extensions: { request: Sinatra::Request.new(env) } }
    end

    def data_of(request)
      text = Foreign.text(request.body)
      return text if text.empty? || request.header("content-type") != "application/json"

      JSON.parse(text)
    rescue JSON::ParserError
      raise BadRequest, "the body is not valid JSON"
    end

    def attributes(request)
      found = EVENT_HEADERS.to_h { [_1, request.header(_1.name)&.then { |v| Fields.text(v) }] }
      return found if found[:"event-id"] || !request.header("ce-id")

      id, time = %w[ce-id ce-time].map { request.header(_1)&.then { |v| Fields.unescape(v) } }
      found.merge("event-id": id, "event-time": time, "event-type": request.header("content-type"))
    end

    def seconds_for(request)
      left = (request.header("kaon-deadline").to_i / 1000.0) - Time.now.to_f
      [left - [MARGIN, left / 4].min, *@own_limit].min.clamp(0.001..) # 0 would be no limit
    end

    # Sinatra takes a string, what has `each`, a status, or an array from a status to a body.
    def body_of(result)
      result = result.drop(1).last if result.is_a?(Array) && result.first.is_a?(Integer)
      return result if result.is_a?(String)
      return "" unless result.respond_to?(:each)

      pieces = result.to_enum.to_a
      return pieces.map(&:b).join if pieces.all?(String)

      raise TypeError, "a body is made of strings, which this #{result.class} is not"
    end

    def refuse(request, status, text)
      request.reply("HTTP/1.1 #{status} \r\n#{Replies::TEXT}", text)
    end
  end
end
