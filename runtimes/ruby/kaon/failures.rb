# frozen_string_literal: true

module Kaon
  # Its message is all that the user needs: a trace would add nothing.
  class LoadFailure < StandardError; end

  # Tells the user what went wrong, in terms of their own code.
  module Failures
    MAX_LOAD_MESSAGE = 8000 # bytes
    MAX_TRACE = 60_000
    MAX_CAUSES = 8
    MACHINERY = ["#{File.dirname(__dir__)}/", "<internal:"].freeze

    class << self
      # Returns the trace that it logged.
      def log(error)
        shorten(trace(error), MAX_TRACE).tap { STDERR.write(_1) }
      end

      # Logs an error, and tells the caller as far as that is still possible.
      def report(request, error)
        text = log(error)
        raise Hangup if request.answered?

        failure = error.is_a?(NoMemoryError) ? "out-of-memory" : "handler"
        request.reply("HTTP/1.1 500 \r\nkaon-failure: #{failure}\r\n#{Replies::TEXT}", text)
      end

      def describe_load(error)
        text = error.is_a?(LoadFailure) ? error.message : trace(error)
        text += "the code exited while it was loading" if error.is_a?(SystemExit)
        text += "the code ran out of memory while it was loading" if error.is_a?(NoMemoryError)
        shorten(text, MAX_LOAD_MESSAGE).rstrip
      end

      private

      def trace(error)
        chain = Enumerator.produce(error, &:cause).lazy.take_while(&:itself).first(MAX_CAUSES)
        chain.map { describe(_1) }.join("caused by ")
      end

      def describe(error)
        frames = Array(error.backtrace).reject { _1.start_with?(*MACHINERY) }
        lines = ["#{error.class}: ", message_of(error), *frames.map { "\n  from #{_1}" }, "\n"]
        lines.map(&:b).join
      end

      def message_of(error)
        error.message.to_s
      rescue StandardError
        "(its message cannot be printed)"
      end

      # Keeps both ends: the cause of an error is at one, and its place may be at the other.
      def shorten(text, limit)
        text = text.dup.force_encoding(Encoding::UTF_8).scrub
        return text if text.bytesize <= limit

        half = limit / 2
        "#{text.byteslice(0, half).scrub('')}\n...\n#{text.byteslice(-half, half).scrub('')}"
      end
    end
  end
end
