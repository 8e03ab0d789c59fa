# frozen_string_literal: true

module Kaon
  # A file from a multipart form.
  Upload = Struct.new(:filename, :content_type, :body)

  # Parses a body by its content type.
  module Media
    CHARSET_ALIASES = { "utf8" => "utf-8", "latin1" => "iso-8859-1" }.freeze
    PARAMETER = /;\s*([^\s;=]+)=(?:"((?:\\"|[^"])*)"|([^\s;]*))/

    class << self
      def parse(body, content_type)
        case (type = content_type.partition(";").first.strip.downcase)
        when "application/json", /\+json\z/ then json(body)
        when "application/x-www-form-urlencoded" then Fields.from_query(body)
        when "multipart/form-data" then multipart(body, content_type)
        when %r{\Atext/} then text(body, content_type)
        else body
        end
      rescue ArgumentError, EncodingError, JSON::ParserError => e
        reason = Fields.text(e.message.b[0, 200]) # JSON's can quote the whole body
        raise BadRequest, "the body is not valid #{Fields.text(type)}: #{reason}", cause: nil
      end

      private

      def json(body)
        JSON.parse(text(body, "")) unless body.empty?
      end

      def text(body, content_type)
        name = parameters(content_type).fetch("charset", "utf-8").downcase
        charset = Encoding.find(CHARSET_ALIASES.fetch(name, name))
        decoded = body.encode(Encoding::UTF_8, charset, invalid: :replace, undef: :replace)
        decoded.scrub.delete_prefix("\uFEFF")
      end

      def multipart(body, content_type)
        boundary = parameters(content_type)["boundary"]
        raise ArgumentError, "the content type names no boundary" if boundary.to_s.empty?

        _preamble, *pieces = ("\r\n".b + body).split("\r\n--#{boundary}".b)
        parts = pieces.take_while { !_1.start_with?("--") }
        raise ArgumentError, "a part is incomplete" if parts.length == pieces.length

        Fields.new(parts.map { part(_1) })
      end

      def part(piece)
        head, blank_line, body = piece.partition("\r\n\r\n")
        raise ArgumentError, "a part is incomplete" if blank_line.empty?

        head = Fields.text(head)
        disposition = parameters(head[/^content-disposition:(.*)/i, 1] || "")
        name, filename = disposition.values_at("name", "filename")
        raise ArgumentError, "a part has no name" unless name

        type = head[/^content-type:(.*)/i, 1]&.strip
        return [name, text(body, type || "")] unless filename

        [name, Upload.new(filename, type || "application/octet-stream", body)]
      end

      # The NAME=VALUE pairs after a header's first semicolon. Values may be in quotes.
      def parameters(header)
        header.scan(PARAMETER).to_h do |name, quoted, bare|
          [name.downcase, bare || quoted.gsub('\\"', '"')]
        end
      end
    end
  end
end
