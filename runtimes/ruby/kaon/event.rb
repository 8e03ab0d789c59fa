# frozen_string_literal: true

require_relative "fields"
require_relative "media"

module Kaon
  # The body is not what its content type says. Uncaught, this is a 400 reply.
  class BadRequest < ArgumentError; end

  # A handler's first argument. Each attribute is worked out when it is first read.
  class Event
    def initialize(request, function)
      @request = request
      @function = function
    end

    def body = @request.body

    def data
      return @data if defined?(@data)

      @data = Media.parse(body, @request.header("content-type") || "")
    end

    # Given a name, this is still Object#method.
    def method(*name) = name.empty? ? Fields.text(@request.verb) : super

    def path = Fields.text(@request.target.partition("?").first)

    def query = (@query ||= Fields.from_query(@request.target.partition("?").last))

    def params = (@params ||= Fields.from_query(@request.header("kaon-params") || ""))

    def headers
      @headers ||= Headers.new(@request.header_pairs.map { |pair| pair.map { Fields.text(_1) } })
    end

    def id = attribute("ce-id") || attribute("kaon-request-id")

    def source
      origin = attribute("kaon-trigger") || @function["name"]
      attribute("ce-source") || "/kaon/#{@function['namespace']}/#{origin}"
    end

    def type = attribute("ce-type") || "kaon.http"

    def time
      attribute("ce-time") || Time.at(0, @request.arrival, :millisecond).utc.strftime("%FT%T.%LZ")
    end

    def subject = attribute("ce-subject")

    def topic = attribute("kaon-topic")

    def key = attribute("kaon-key")

    def attempt = (@request.header("kaon-attempt") || 1).to_i

    def inspect = "#<Kaon::Event #{id}: #{method} #{path}, #{body.bytesize} bytes>"
    alias to_s inspect

    private

    def attribute(name) = @request.header(name)&.then { Fields.unescape(_1) }
  end
end
