# frozen_string_literal: true

module Kaon
  # Sends what a Rack app returned.
  class RackReply
    # What a Rack 3 body that has `call` is given.
    class Stream
      def initialize(request, input)
        @request = request
        @input = input
        @closed = false
      end

      def read(...) = @input.read(...)

      def write(data)
        raise IOError, "closed stream" if @closed

        @request.write_chunk(data.to_s)
        data.to_s.bytesize
      end

      def <<(data) = tap { write(data) }

      def flush = self

      def close_read; end

      def close
        @closed = true
        nil
      end
      alias close_write close

      def closed? = @closed
    end

    def initialize(request, status, headers)
      raise TypeError, "a Rack app returns [status, headers, body]" unless status && headers

      @request = request
      @headers = {}
      headers.each do |name, values|
        next if name.start_with?("rack.")

        # Rack 2 puts a header's values on lines, and Rack 3 in an array.
        lines = Array(values).flat_map { _1.to_s.empty? ? "" : _1.to_s.split("\n") }
        (@headers[name.downcase] ||= []).concat(lines)
      end
      @response = Response.new(nil, status.to_i, @headers)
    end

    def deliver(body, input)
      head = @response.head
      return @request.reply(head) unless @response.allows_body?
      return @request.reply(head + declared_length) unless @request.wants_body?
      return deliver_framed(head, body) if @headers.key?("transfer-encoding")
      return @request.reply(head, join(body)) if body.is_a?(Array)

      body.respond_to?(:each) ? deliver_each(head, body) : deliver_call(head, body, input)
    end

    private

    def declared_length
      length = @headers["content-length"]&.first
      length ? "content-length: #{length.to_i}\r\n" : ""
    end

    def join(pieces) = pieces.size == 1 ? pieces.first : pieces.map(&:b).join

    # Rack 2 lets an app make the chunks itself.
    def deliver_framed(head, body)
      @request.begin_stream(head)
      body.each { @request.write(_1) }
    end

    # The head waits for the first piece, which may yet fail properly.
    def deliver_each(head, body)
      body.each do |piece|
        @request.begin_stream(head) unless @request.answered?
        @request.write_chunk(piece)
      end
      @request.answered? ? @request.end_stream : @request.reply(head, "")
    end

    def deliver_call(head, body, input)
      @request.begin_stream(head)
      body.call(Stream.new(@request, input))
      @request.end_stream
    end
  end
end
