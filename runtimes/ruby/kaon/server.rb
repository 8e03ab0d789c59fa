# frozen_string_literal: true

require_relative "request"

module Kaon
  # Accepts connections, and has a style answer the calls on them.
  class Server
    def initialize(style, concurrency)
      @style = style
      @threaded = concurrency > 1
    end

    # Serves until the control socket closes. A forked instance has none.
    def serve(listener, control)
      loop do
        ready, = IO.select([listener, control].compact)
        next control.read if ready.include?(control)

        @threaded ? attend_in_thread(listener.accept) : attend(listener.accept)
      end
    end

    private

    def attend_in_thread(socket)
      Thread.new do
        attend(socket)
      rescue SystemExit => e
        exit!(e.status)
      end
    rescue ThreadError
      STDERR.write("cannot start a thread: raise `processes` or lower `concurrency`\n")
      socket.close
    end

    def attend(socket)
      reader = Reader.new(socket)
      loop { take_call(Request.new(socket, reader.head), reader) }
    rescue Hangup, SystemCallError
      nil
    ensure
      socket.close
    end

    def take_call(request, reader)
      Logs.request = request
      request.read_body(reader)
      @style.answer(request)
    rescue Hangup, SystemExit, SignalException
      raise
    rescue Exception => e
      Failures.report(request, e)
      raise Hangup unless request.body # the rest of it is still to come
    ensure
      Logs.request = nil
    end
  end
end
