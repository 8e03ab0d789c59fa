# frozen_string_literal: true

module Kaon
  # What context.response makes. Headers are a Hash, whose values may be arrays, or pairs.
  class Response
    TOKEN = /\A[\w!#$%&'*+.^`|~-]+\z/
    CONTROL = /[\x00-\x08\x0a-\x1f\x7f]/
    NOT_THEIRS = /\A(connection\z|content-length\z|transfer-encoding\z|kaon-)/i
    # The router's limits, from src/http/head.h, less the reply's name and its framing.
    MAX_HEAD_SIZE = 64 * 1024
    MAX_HEADERS = 198

    attr_reader :body

    def initialize(body, status, headers = nil)
      unless status.is_a?(Integer) && status.between?(200, 599)
        raise ArgumentError, "a status is a number from 200 to 599, not #{status.inspect}"
      end

      @body = body
      @status = status
      @lines = "".b
      @typed = false
      headers&.each { |name, values| [values].flatten.compact.each { add_header(name.to_s, _1) } }
    end

    def allows_body? = @status != 204 && @status != 304

    # Lacks the framing header and the blank line.
    def head(default_type = "")
      checked("HTTP/1.1 #{@status} \r\n#{@lines}#{default_type unless @typed}")
    end

    private

    # One that the router refused would cost the instance.
    def checked(head)
      if head.bytesize > MAX_HEAD_SIZE
        raise ArgumentError, "the reply's headers are larger than the limit of 64 KiB"
      end
      return head if head.count("\n") - 1 <= MAX_HEADERS

      raise ArgumentError, "the reply has more than #{MAX_HEADERS} headers"
    end

    def add_header(name, value)
      value = value.to_s.b
      raise ArgumentError, "#{name.inspect} is not a header name" unless TOKEN.match?(name)
      raise ArgumentError, "the header #{name} has a control character" if CONTROL.match?(value)
      return if NOT_THEIRS.match?(name)

      @typed ||= name.casecmp?("content-type")
      @lines << name << ": " << value << "\r\n"
    end
  end

  # Turns what a handler returns into an HTTP reply.
  module Replies
    TEXT = "content-type: text/plain; charset=utf-8\r\n"
    BYTES = "content-type: application/octet-stream\r\n"
    JSON_TYPE = "content-type: application/json\r\n"
    JSON_LINES = "content-type: application/x-ndjson\r\n"
    READ_SIZE = 65_536

    class << self
      def deliver(request, result)
        case result
        when Hash, String
          type, content = encode(result)
          request.reply("HTTP/1.1 200 \r\n#{type}", content)
        when Response then deliver_response(request, result)
        else deliver_response(request, Response.new(result, result.nil? ? 204 : 200))
        end
      end

      # The content-type line for a value, and its content.
      def encode(value)
        case value
        when String then value.encoding == Encoding::BINARY ? [BYTES, value] : [TEXT, utf8(value)]
        when Hash, Array then [JSON_TYPE, JSON.generate(value)]
        else [JSON_TYPE, object_to_json(value)]
        end
      end

      private

      def utf8(text) = text.encoding == Encoding::UTF_8 ? text : text.encode(Encoding::UTF_8)

      def object_to_json(value)
        json = JSON.generate(value.is_a?(Struct) ? value.to_h : value)
        # For want of a better form, JSON writes an object as the text "#<Object:0x...>".
        raise TypeError, "a #{value.class} cannot be sent as JSON" if json.start_with?('"#<')

        json
      end

      def deliver_response(request, response)
        body = response.body
        return request.reply(response.head) unless response.allows_body?
        return request.reply(response.head, "") if body.nil?
        return stream(request, response, body) if body.is_a?(Enumerator)
        return stream_file(request, response, body) if body.respond_to?(:readpartial)

        type, content = encode(body)
        request.reply(response.head(type), content)
      end

      # The head waits for the first item, which tells the type and may yet fail properly.
      def stream(request, response, items)
        items.each do |item|
          type, content = encode_item(item)
          request.begin_stream(response.head(type)) unless request.answered?
          break unless request.wants_body?

          request.write_chunk(content)
        end
        return request.reply(response.head, "") unless request.answered?

        request.end_stream if request.wants_body?
      end

      def encode_item(item)
        type, content = encode(item)
        type == JSON_TYPE ? [JSON_LINES, "#{content}\n"] : [type, content]
      end

      def stream_file(request, response, file)
        blocks = Enumerator.new { |out| out << file.readpartial(READ_SIZE) until file.eof? }
        stream(request, response, blocks)
      ensure
        file.close
      end
    end
  end
end
