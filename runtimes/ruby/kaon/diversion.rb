# frozen_string_literal: true

module Kaon
  # Leads connections to Fission's router, by its usual names, to ours. It changes TCPSocket and
  # Socket.tcp, which Net::HTTP and most other clients connect with.
  module Diversion
    HOST = /\Arouter\.fission(\.svc(\.cluster\.local)?)?\.?\z/i
    PORT = "80"
    OPENING_SECONDS = 10

    # For a Unix socket that its owner takes for a TCP socket.
    module Disguise
      def setsockopt(*) = 0
    end

    class << self
      # Access is the `call` field of the order.
      def install(access)
        @access = access
        divert(TCPSocket, :new)
        divert(TCPSocket, :open)
        divert(Socket, :tcp)
      end

      def router?(host, port) = HOST.match?(host.to_s) && port.to_s == PORT

      # With a block, it is closed after that, as by IO.open.
      def connect
        socket = UNIXSocket.new(@access["socket"]).extend(Disguise)
        open_routes(socket)
        return socket unless block_given?

        begin
          yield socket
        ensure
          socket.close
        end
      end

      private

      def divert(owner, name)
        diverting = Module.new do
          define_method(name) do |*arguments, **options, &block|
            next Diversion.connect(&block) if Diversion.router?(*arguments.values_at(0, 1))

            super(*arguments, **options, &block)
          end
        end
        owner.singleton_class.prepend(diverting)
      end

      def open_routes(socket)
        socket.write("POST /v1/routes HTTP/1.1\r\nhost: kaon\r\n" \
                     "authorization: Bearer #{@access['token']}\r\n" \
                     "kaon-function-prefix: /fission-function\r\ncontent-length: 0\r\n\r\n")
        reply = socket.gets("\r\n\r\n") if socket.wait_readable(OPENING_SECONDS)
        return if reply&.start_with?("HTTP/1.1 204")

        socket.close
        raise Errno::ECONNREFUSED, "the router answered #{reply&.lines&.first&.strip || 'nothing'}"
      end
    end
  end
end
