# frozen_string_literal: true

module Kaon
  # The compile cache: the instructions of the files that loading required from the function.
  #
  #     checksum | Marshal of [Ruby's description, {path => instructions}]
  #
  # Ruby crashes on damaged instructions, so the checksum comes first.
  class CompileCache
    Instructions = RubyVM::InstructionSequence
    CHECKSUM_SIZE = 8
    MAX_SIZE = 256 << 20

    def initialize(root, read_from, write_to)
      @prefix = "#{root}/"
      @write_to = write_to
      @entries = read_from ? read(read_from) : {}
    end

    # Takes over the compiling of the function's files while the block runs.
    def use
      return yield if @entries.empty? && !@write_to

      Instructions.define_singleton_method(:load_iseq, &method(:instructions_for))
      result = yield
      write if @write_to
      @write_to = nil
      @entries = {}
      result
    end

    private

    # Gives nil for a file that is left to Ruby.
    def instructions_for(path)
      return Instructions.load_from_binary(@entries[path]) if @entries.key?(path)
      return unless @write_to && path.start_with?(@prefix)

      Instructions.compile_file(path).tap { @entries[path] = _1.to_binary }
    rescue SyntaxError, StandardError
      nil
    end

    def checksum(data) = [data.sum(64)].pack("Q>")

    def read(file)
      sum, data = File.open(file, "rb") { [_1.read(CHECKSUM_SIZE), _1.read] }
      return {} unless sum == checksum(data)

      ruby, entries = Marshal.load(data) # rubocop:disable Security/MarshalLoad -- this code wrote it
      ruby == RUBY_DESCRIPTION ? entries : {}
    rescue StandardError
      {}
    end

    def write
      data = Marshal.dump([RUBY_DESCRIPTION, @entries])
      File.binwrite(@write_to, checksum(data) + data) if data.bytesize + CHECKSUM_SIZE <= MAX_SIZE
    rescue SystemCallError
      nil # the function runs without it
    end
  end
end
