# frozen_string_literal: true

# The probe that `kaon runtime test ruby` deploys.

PATHS = {
  "/describe" => ->(event, context) { describe(event, context) },
  "/status" => proc do |_, context|
    context.response("teapot", 418, "x-probe" => "yes", "set-cookie" => %w[a=1 b=2])
  end,
  "/empty" => proc {},
  "/log" => proc do
    puts "probe log"
    "logged"
  end,
  "/fail" => proc { raise "probe failure" },
  "/exit" => proc { exit 3 },
  "/sleep" => proc do |event|
    sleep(event.query["ms"].to_i / 1000.0)
    "awake"
  end,
  "/stream" => proc { count_slowly },
  "/call" => ->(event, context) { context.call(event.query["name"], "ping") }
}.freeze

def describe(event, context)
  facts = {
    method: event.method, path: event.path, query: event.query["q"],
    header: event.headers["x-probe"], env: ENV.fetch("PROBE", nil), request: context.request_id,
    function: context.function_name, deadline: (context.deadline.to_r * 1000).to_i,
    type: event.type, attempt: event.attempt, caller: context.caller
  }
  facts.map { |name, value| "#{name}=#{value}\n" }.join
end

def count_slowly
  Enumerator.new do |out|
    out << "1\n"
    sleep 0.3
    out << "2\n"
  end
end

def handler(event, context)
  PATHS.key?(event.path) ? PATHS[event.path].call(event, context) : event.body
end
