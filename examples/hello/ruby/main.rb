# frozen_string_literal: true

def handler(event, _context)
  { hello: event.query.fetch("name", "world") }
end
