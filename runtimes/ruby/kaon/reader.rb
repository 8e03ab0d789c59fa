# frozen_string_literal: true

module Kaon
  # Ends a connection that can carry no more, with nothing to report. It is no StandardError, so
  # that it passes through the `rescue` in a stream's own code.
  class Hangup < Exception; end # rubocop:disable Lint/InheritException

  # Reads the router's messages. They have one fixed form, so searching takes parsing's place.
  class Reader
    def initialize(socket)
      @socket = socket.binmode
    end

    # With its blank line.
    def head = through("\r\n\r\n")

    def body(head)
      if (at = head.index("\r\ncontent-length: "))
        sized(head.byteslice(at + 18, 20).to_i)
      elsif head.include?("\r\ntransfer-encoding: chunked")
        chunked
      else
        "".b
      end
    end

    private

    def through(ending)
      text = @socket.gets(ending)
      text&.end_with?(ending) ? text : raise(Hangup)
    end

    def sized(length)
      data = @socket.read(length)
      data&.bytesize == length ? data : raise(Hangup)
    end

    def chunked
      body = "".b
      until (length = through("\n").to_i(16)).zero?
        body << sized(length)
        through("\n")
      end
      through("\n")
      body
    end
  end
end
