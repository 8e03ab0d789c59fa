# frozen_string_literal: true

module Kaon
  # What loading leaves behind for forked instances to share: threads, children, open files, shared
  # memory and random generators. It is made before the code loads.
  class Leftovers
    # Its message is the reason, for `kaon status`.
    class Unforkable < StandardError; end

    STATELESS_DEVICES = %w[/dev/null /dev/zero /dev/random /dev/urandom].freeze

    def initialize
      @own_descriptors = descriptors
      @ruby_tasks = Dir.children("/proc/self/task")
      # Ruby keeps a finished thread's task for a while, which must not pass for a library's.
      @watch = TracePoint.new(:thread_begin) do
        @ruby_tasks << File.basename(File.readlink("/proc/thread-self"))
      end
      @watch.enable
    end

    # What a child must do to have these things to itself. Raises Unforkable if it cannot.
    def plan_renewals
      @watch.disable
      check_threads
      check_children
      refuse("shared memory mapped") if File.binread("/proc/self/maps").include?(" rw-s ")
      GC.start unless (descriptors - @own_descriptors).empty? # closes the files that were dropped
      (descriptors - @own_descriptors).filter_map { plan_for_descriptor(_1) } + plan_for_generators
    end

    private

    def refuse(what) = raise(Unforkable, "loading left #{what}")

    def link(descriptor) = "/proc/self/fd/#{descriptor}"

    # The listing's own descriptor has gone by the time it is looked at.
    def descriptors = Dir.children("/proc/self/fd").map(&:to_i).select { File.symlink?(link(_1)) }

    def check_threads
      # Timeout's thread only waits, and is started again after a fork.
      count = Thread.list.count { _1 != Thread.current && !_1.name&.start_with?("Timeout") }
      count = foreign_tasks.size if count.zero?
      refuse("#{count} thread#{'s' if count > 1} running") if count.positive?
    end

    def foreign_tasks
      # A new thread may not have begun yet. Ruby 3.0 cannot tell its id, but has no idle ones.
      ids = Thread.list.filter_map { _1.native_thread_id.to_s if _1.respond_to?(:native_thread_id) }
      (Dir.children("/proc/self/task") - @ruby_tasks - ids).reject { spent?(_1) }
    end

    # Timeout often kills its thread before that has begun, so only the name tells whose task it is.
    def spent?(task)
      File.read("/proc/self/task/#{task}/comm").match?(/\Atimeout/i)
    rescue Errno::ENOENT, Errno::ESRCH
      true
    end

    def check_children
      nil while Process.wait(-1, Process::WNOHANG)
      refuse("a child process")
    rescue Errno::ECHILD
      nil
    end

    def plan_for_descriptor(descriptor)
      path = link(descriptor)
      target = File.readlink(path)
      return if STATELESS_DEVICES.include?(target)

      refuse("a connection open") if target.start_with?("socket:")
      refuse("a pipe or an event loop open (#{target})") unless target.start_with?("/")
      # The link's mode is how the file was opened.
      refuse("#{target} open for writing") if File.lstat(path).mode.anybits?(0o200)
      unless (File.file?(path) || File.directory?(path)) && File.readable?(path)
        refuse("#{target} open, and it cannot be opened again")
      end
      -> { reopen(descriptor) }
    end

    # A copied descriptor shares its offset with every other instance.
    def reopen(descriptor)
      shared = IO.for_fd(descriptor, autoclose: false)
      File.open(link(descriptor)) do |own|
        own.sysseek(shared.sysseek(0, IO::SEEK_CUR))
        shared.reopen(own)
      end
    end

    # Ruby reseeds its default generator by itself.
    def plan_for_generators
      ObjectSpace.each_object(Random).map do |generator|
        refuse("a frozen random generator, which cannot be reseeded") if generator.frozen?
        -> { Random.instance_method(:initialize).bind_call(generator) }
      end
    end
  end
end
