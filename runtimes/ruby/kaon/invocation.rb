# frozen_string_literal: true

module Kaon
  # context.call: one request to another function, through the router.
  class Invocation
    NAME = /\A\w[\w.-]*(@\d+)?\z/
    PASSED_ON = %w[kaon-deadline kaon-depth traceparent tracestate].freeze
    GRACE = 1 # seconds, which let the router report a timeout first

    def initialize(gateway, request, namespace, name)
      raise "this server offers no context.call" unless gateway
      raise ArgumentError, "#{name.inspect} is not a function's name" unless NAME.match?(name)

      @gateway = gateway
      @request = request
      @name = name
      @path = "/v1/namespaces/#{namespace}/functions/#{name}/invoke"
    end

    def perform(data)
      head, body = exchange(*(data.nil? ? ["", ""] : Replies.encode(data)))
      status = head[9, 3].to_i
      raise CallError.new(@name, status, field(head, "kaon-error"), body) if status >= 400

      Media.parse(body, field(head, "content-type") || "") unless status == 204
    rescue BadRequest => e # a malformed reply must not pass for a malformed request
      raise IOError, "the call to #{@name} failed: #{e.message}", cause: nil
    end

    private

    # Each has a connection of its own: they are cheap, and none is left to share after a fork.
    def exchange(type_line, content)
      require "timeout"
      remaining = (@request.header("kaon-deadline").to_i / 1000.0) - Time.now.to_f
      Timeout.timeout([remaining, 0].max + GRACE, nil, "the call to #{@name} timed out") do
        UNIXSocket.open(@gateway["socket"]) do |socket|
          transmit(socket, head_for(type_line, content), content)
          receive(Reader.new(socket))
        end
      end
    end

    def head_for(type_line, content)
      headers = PASSED_ON.to_h { [_1, @request.header(_1)] }.compact
      headers.update("host" => "kaon", "authorization" => "Bearer #{@gateway['token']}",
                     "content-length" => content.bytesize)
      lines = headers.map { |name, value| "#{name}: #{value}\r\n" }
      "POST #{@path} HTTP/1.1\r\n#{lines.join}#{type_line}\r\n"
    end

    def transmit(socket, head, content)
      socket.write(head, content)
    rescue Errno::EPIPE, Errno::ECONNRESET
      nil # the router refused the call before it had read it all, and its reply says why
    end

    def receive(reader)
      head = reader.head
      [head, %w[204 304].include?(head[9, 3]) ? "".b : reader.body(head.downcase)]
    rescue Hangup
      raise IOError, "the call to #{@name} failed: the reply was cut short", cause: nil
    end

    def field(head, name) = head[/^#{name}: *(.*)\r$/i, 1]&.then { Fields.text(_1) }
  end
end
