# frozen_string_literal: true

require_relative "leftovers"

module Kaon
  # A process that has loaded the code, and forks instances instead of serving. It is made before
  # the code loads.
  class Template
    def initialize(control)
      @control = control
      @leftovers = Leftovers.new
      @instances = {} # their ids, by pid
    end

    # Returns the reason if forking is not safe.
    def prepare
      @renewals = @leftovers.plan_renewals
      nil
    rescue Leftovers::Unforkable => e
      e.message
    rescue SystemCallError => e
      "the process cannot be inspected: #{e.message}"
    end

    # Forks as the agent asks. Returns only in a child, with the socket to listen on.
    def become_instance
      exits, exits_writer = IO.pipe
      their_handler = trap("CHLD") { exits_writer.write_nonblock(".", exception: false) }
      listener = nil
      until listener
        next report_exits(exits) if next_to_read(exits) == exits

        listener = fork_instance(@control.receive("fork")["instance"])
      end
      trap("CHLD", their_handler)
      [exits, exits_writer].each(&:close)
      listener
    end

    private

    def next_to_read(exits) = @control.message? ? @control : IO.select([exits, @control]).dig(0, 0)

    def fork_instance(instance)
      files = @control.take_files
      pid = try_fork
      return start_instance(instance, *files) if pid.nil?

      if pid.negative?
        @control.tell(type: "exited", instance: instance, status: -1)
      else
        @instances[pid] = instance
      end
      files.each(&:close)
      nil
    end

    def try_fork
      Process.fork
    rescue SystemCallError
      -1
    end

    def start_instance(instance, listener, stdout, stderr, *cgroups)
      cgroups.each do |file|
        file.syswrite("0")
        file.close
      end
      Process.setsid
      { 1 => stdout, 2 => stderr }.each do |descriptor, file|
        IO.for_fd(descriptor, autoclose: false).reopen(file) # on STDOUT, this would undo Tagging
        file.close
      end
      @control.tell(type: "started", instance: instance)
      @control.close
      @renewals.each(&:call)
      listener.autoclose = false
      UNIXServer.for_fd(listener.fileno)
    end

    def report_exits(exits)
      exits.read_nonblock(4096)
      while @instances.any? && (pid, status = Process.wait2(-1, Process::WNOHANG))
        instance = @instances.delete(pid)
        @control.tell(type: "exited", instance: instance, status: status.to_i) if instance
      end
    end
  end
end
