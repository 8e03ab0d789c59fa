# frozen_string_literal: true

module Kaon
  # Standard output and error, unbuffered, with each line tagged by the call that wrote it.
  module Logs
    # IO's other ways to print all end in write.
    module Tagging
      def write(*pieces)
        text = pieces.map { _1.to_s.b }.join
        id = Logs.request&.header("kaon-request-id")
        super(id && !text.empty? ? text.gsub(/^/, "\x1e#{id}\x1f") : text)
        text.bytesize
      end

      # Stays open and unbuffered, whatever a logger that is given it does.
      def close; end

      def sync=(_wish)
        super(true)
      end
    end

    @request = nil
    @by_thread = false

    class << self
      def capture_output
        $stderr = IO.for_fd(2, "w", autoclose: false) # `warn` goes round the original's write
        [STDOUT, STDERR, $stderr].each { _1.extend(Tagging).sync = true }
      end

      # Until this is called there is one call at a time, which all threads work for.
      def separate_threads
        @by_thread = true
      end

      def request
        @by_thread ? Thread.current.thread_variable_get(:kaon_request) : @request
      end

      def request=(request)
        if @by_thread
          Thread.current.thread_variable_set(:kaon_request, request)
        else
          @request = request
        end
      end
    end
  end
end
