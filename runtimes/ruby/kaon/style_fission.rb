# frozen_string_literal: true

require_relative "diversion"
require_relative "foreign"
require_relative "rack_reply"

module Kaon
  # The `fission` style: a top-level method that takes nothing, or a context with a Rack request.
  class StyleFission
    VARIABLE = "HTTP_X_FISSION_PARAMS_"

    # What Fission adds to Rack::Request.
    module RequestAdditions
      def headers
        with_prefix("HTTP_").transform_keys { _1.split("_").map(&:capitalize).join("-") }
      end

      def path_parameters = with_prefix(VARIABLE).transform_keys(&:downcase)

      def params = env["kaon.params"] ||= super.merge(path_parameters)

      private

      def with_prefix(prefix)
        names = env.keys.select { _1.start_with?(prefix) }.sort
        names.to_h { [_1.delete_prefix(prefix), env[_1]] }
      end
    end

    # The handler's argument.
    class Context
      attr_reader :env, :request

      def initialize(request)
        @request = request
        @env = request.env
      end

      def logger = env["rack.logger"]
    end

    def initialize(order)
      name = order["handler"].empty? ? "handler" : order["handler"]
      code = Foreign::Code.new(order.merge("handler" => "main.handler")) { require_libraries }
      Diversion.install(order["call"]) if order["call"]
      @handler = code.within { find_handler(code, name) }
      @request_class = Class.new(::Rack::Request) { include RequestAdditions }
      @environment = RackEnvironment.new(order)
      @fixed = fixed_variables(order["function"])
    end

    def answer(request)
      env = @environment.for(request).update(@fixed)
      # Only a direct call, as from `fission fn test`, may bring variables of its own.
      env.delete_if { |name, _| name.start_with?(VARIABLE) } if request.header("kaon-trigger")
      env.update(call_variables(request, env))
      arguments = @handler.arity.zero? ? [] : [Context.new(@request_class.new(env))]
      status, headers, body = triple(@handler.call(*arguments))
      RackReply.new(request, status, typed(headers, body)).deliver(body, env["rack.input"])
    ensure
      body.close if body.respond_to?(:close)
    end

    private

    def require_libraries
      gem "rack", "~> 2.2"
      require "rack"
      require "logger"
    end

    def find_handler(code, name)
      known = Object.private_instance_methods(false)
      lone_file = code.lone_file
      lone_file ? load(lone_file) : code.sources.each { require _1 }
      handler = code.find(name)
      return handler if handler.is_a?(Method)

      raise code.no_method(name, Object.private_instance_methods(false) - known)
    end

    def fixed_variables(function)
      {
        "HTTP_X_FISSION_FUNCTION_UID" => function["uid"].to_s,
        "HTTP_X_FISSION_FUNCTION_NAME" => function["name"],
        "HTTP_X_FISSION_FUNCTION_NAMESPACE" => function["namespace"],
        "HTTP_X_FISSION_FUNCTION_RESOURCEVERSION" => function["revision"].to_s,
        "rack.logger" => Logger.new($stdout, level: :debug)
      }
    end

    def call_variables(request, env)
      variables = Fields.from_query(request.header("kaon-params") || "")
      added = variables.transform_keys { "#{VARIABLE}#{_1.upcase.tr('-', '_')}" }
      unless env.key?("HTTP_FORWARDED")
        host = env["HTTP_X_FORWARDED_HOST"] || env["HTTP_HOST"]
        added.update("HTTP_X_FORWARDED_HOST" => host, "HTTP_FORWARDED" => "host=#{host};")
      end
      added.update("HTTP_X_FISSION_FULL_URL" => request.header("kaon-target") || request.target,
                   "HTTP_X_FISSION_REQUEST_ID" => request.header("kaon-request-id"),
                   "REQUEST_URI" => request.target, "REQUEST_PATH" => env["PATH_INFO"])
    end

    def triple(result)
      return result.finish if result.is_a?(::Rack::Response)
      return [200, {}, [result.to_s]] unless result.is_a?(Array)

      status, headers, body = result
      [status, headers, body.is_a?(String) ? [body] : body] # Fission's server takes a bare string
    end

    def typed(headers, body)
      return headers unless headers && body.is_a?(Array) && body.first.is_a?(String)
      return headers if headers.any? { |name, _| name.casecmp?("content-type") }

      { **headers, "content-type" => Foreign.content_type(body.first) }
    end
  end
end
