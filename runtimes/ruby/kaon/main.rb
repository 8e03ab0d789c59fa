# frozen_string_literal: true

require_relative "control"
require_relative "failures"
require_relative "logs"
require_relative "server"
require_relative "style_event"
require_relative "template"

# Everything of the runtime's, so that a function may use any other name.
module Kaon
  autoload :Invocation, "#{__dir__}/invocation"
  autoload :StyleFission, "#{__dir__}/style_fission"
  autoload :StyleKubeless, "#{__dir__}/style_kubeless"
  autoload :StyleRack, "#{__dir__}/style_rack"

  # A process's life: warm up, load one handler, then serve it or fork those that will.
  module Main
    CONTROL_FD = 3
    LISTENER_FD = 4

    # A style is made from the `load` message, and has answer(request).
    STYLES = {
      "event" => :StyleEvent, "rack" => :StyleRack,
      "fission" => :StyleFission, "kubeless" => :StyleKubeless
    }.freeze

    class << self
      def run
        control = Control.new(CONTROL_FD)
        listener = UNIXServer.for_fd(LISTENER_FD)
        listener.close_on_exec = true
        Logs.capture_output
        control.tell(type: "ready")
        serve(control.receive("load"), control, listener)
      rescue SystemExit => e
        exit!(e.status) # at_exit would start Sinatra's own server, or Minitest
      end

      private

      def serve(order, control, listener)
        template = Template.new(control) if order["template"]
        style = load_style(order, control)
        obstacle = template&.prepare
        control.tell({ type: "loaded", unforkable: obstacle }.compact)
        if template && !obstacle
          listener.close
          listener = template.become_instance
          control = nil
        end
        Server.new(style, order["concurrency"]).serve(listener, control)
      end

      def load_style(order, control)
        name = STYLES[order["style"]]
        raise LoadFailure, "the Ruby runtime has no style '#{order['style']}'" unless name

        Logs.separate_threads if order["concurrency"] > 1
        Kaon.const_get(name).new(order)
      rescue Exception => e
        control.tell(type: "failed", message: Failures.describe_load(e))
        exit!(1)
      end
    end
  end
end
