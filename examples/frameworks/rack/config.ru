# frozen_string_literal: true

require "json"

use Rack::ETag

greeter = lambda do |env|
  name = Rack::Request.new(env).params.fetch("name", "world")
  [200, { "content-type" => "application/json" }, [JSON.generate(hello: name)]]
end

run greeter
