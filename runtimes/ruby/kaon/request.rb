# frozen_string_literal: true

require_relative "reader"

module Kaon
  # One request, and the writing of its one reply.
  class Request
    attr_reader :body, :arrival

    def initialize(socket, head)
      @socket = socket
      @head = head
      @answered = false
    end

    def read_body(reader)
      @body = reader.body(@head)
      @arrival = Process.clock_gettime(Process::CLOCK_REALTIME, :millisecond)
    end

    def verb = @head.byteslice(0, @head.index(" "))

    def target = @head.split(" ", 3)[1]

    # The first value of a header, as bytes.
    def header(name)
      at = @head.index("\r\n#{name}: ") or return
      start = at + name.length + 4
      @head.byteslice(start, @head.index("\r\n", start) - start)
    end

    def header_pairs = @head.split("\r\n").drop(1).map { _1.split(": ", 2) }

    def wants_body? = !@head.start_with?("HEAD ")

    def answered? = @answered

    # The head lacks its framing header and blank line. Leave the body out where HTTP allows none.
    def reply(head, body = nil)
      return write(named(head), "\r\n") unless body

      write(named(head), "content-length: #{body.bytesize}\r\n\r\n", wants_body? ? body : "")
    end

    def begin_stream(head) = write(named(head), "transfer-encoding: chunked\r\n\r\n")

    # Raises Hangup once the caller has gone.
    def write_chunk(data)
      raise Hangup if @socket.wait_readable(0) # the router sends nothing during a call but its end

      write("#{data.bytesize.to_s(16)}\r\n", data, "\r\n") unless data.empty?
    end

    def end_stream = write("0\r\n\r\n")

    def write(*pieces)
      @answered = true
      @socket.write(*pieces)
    rescue SystemCallError, IOError
      raise Hangup
    end

    private

    # A handler that forks would otherwise answer the next caller too.
    def named(head)
      id = header("kaon-request-id") or return head
      head.b.insert(head.index("\n") + 1, "kaon-reply-to: #{id}\r\n")
    end
  end
end
