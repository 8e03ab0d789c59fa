# frozen_string_literal: true

module Kaon
  # The control socket to the agent: one JSON object on each line.
  class Control
    READ_SIZE = 16_384
    DESCRIPTOR_SPACE = 256

    def initialize(descriptor)
      @socket = UNIXSocket.for_fd(descriptor)
      @socket.close_on_exec = true
      @unread = "".b
      @files = []
    end

    def to_io = @socket

    def tell(message)
      @socket.write("#{JSON.generate(message)}\n")
    end

    def message? = @unread.include?("\n")

    # Waits for a message of that type. Ends the process if the agent has gone.
    def receive(type)
      loop do
        read until message?
        line, _, @unread = @unread.partition("\n")
        message = JSON.parse(line.force_encoding(Encoding::UTF_8))
        return message if message["type"] == type
      end
    end

    # The files of the oldest message that brought any. The caller owns them.
    def take_files = @files.shift

    # Ends the process if the agent has gone.
    def read
      # The kernel ends a read at a message with descriptors, so two sets never mix.
      data, _, _, *extras = @socket.recvmsg(READ_SIZE, 0, DESCRIPTOR_SPACE, scm_rights: true)
      exit!(0) if data.nil? || data.empty?
      @unread << data
      @files.concat(extras.select { _1.cmsg_is?(:SOCKET, :RIGHTS) }.map(&:unix_rights))
    end

    # Also closes the files that nobody has taken.
    def close
      [@socket, *@files.flatten].each(&:close)
    end
  end
end
