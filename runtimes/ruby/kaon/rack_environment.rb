# frozen_string_literal: true

module Kaon
  # Makes Rack's `env` of each request. Make it once the function's gems are chosen.
  class RackEnvironment
    UNPREFIXED = %w[CONTENT_TYPE CONTENT_LENGTH].freeze

    def initialize(order)
      @order = order
      require "stringio"
      require "uri" # parts of Rack 2 count on the server to have loaded it
      @fixed = {
        "SCRIPT_NAME" => "", "SERVER_PROTOCOL" => "HTTP/1.1", "REMOTE_ADDR" => "127.0.0.1",
        "rack.version" => [1, 3], "rack.errors" => $stderr, "rack.hijack?" => false,
        "rack.multithread" => order["concurrency"] > 1, "rack.multiprocess" => true,
        "rack.run_once" => false
      }
    end

    def for(request)
      env = @fixed.merge(header_variables(request))
      path, _, query = request.target.partition("?")
      secure = env["HTTP_X_FORWARDED_PROTO"] == "https"
      host, port = env.fetch("HTTP_HOST", "localhost").split(/:(?=\d*\z)/)
      env["CONTENT_LENGTH"] = request.body.bytesize.to_s if env.delete("HTTP_TRANSFER_ENCODING")
      env.update(
        "REQUEST_METHOD" => request.verb, "PATH_INFO" => path, "QUERY_STRING" => query,
        "SERVER_NAME" => host || "localhost", "SERVER_PORT" => port || (secure ? "443" : "80"),
        "rack.url_scheme" => secure ? "https" : "http", "rack.input" => StringIO.new(request.body),
        "kaon.context" => Context.new(request, @order)
      )
    end

    private

    def header_variables(request)
      # With an underscore, a caller's header could pass for one that the router vouches for.
      pairs = request.header_pairs.reject { _1.first.include?("_") }
      Headers.new(pairs).to_h do |name, value|
        variable = name.upcase.tr("-", "_")
        [UNPREFIXED.include?(variable) ? variable : "HTTP_#{variable}", value]
      end
    end
  end
end
