# frozen_string_literal: true

module Kaon
  # A Hash of each name's first value, as in a query or a form. A symbol finds its name too.
  class Fields < Hash
    def self.from_query(query)
      pairs = query.b.tr("+", " ").split("&").reject(&:empty?).map do |pair|
        name, _, value = pair.partition("=")
        [unescape(name), unescape(value)]
      end
      new(pairs)
    end

    # Undoes percent-encoding. A percent sign that starts no escape stays.
    def self.unescape(bytes)
      bytes = bytes.gsub(/%\h\h/) { _1[1, 2].hex.chr } if bytes.include?("%")
      text(bytes)
    end

    def self.text(bytes) = bytes.force_encoding(Encoding::UTF_8).scrub

    def initialize(pairs = [])
      super()
      @all = {}
      pairs.each { |name, value| (@all[name] ||= []) << value }
      @all.each { |name, values| self[name] = combine(name, values) }
    end

    # Every value that the name has.
    def all(name) = @all.fetch(normalize(name), []).dup

    def [](name) = super(normalize(name))

    def fetch(name, *default) = super(normalize(name), *default)

    def key?(name) = super(normalize(name))

    private

    def normalize(name) = name.to_s

    def combine(_name, values) = values.first
  end

  # Found by a name in any case. Repeated values are joined, as HTTP defines.
  class Headers < Fields
    private

    def normalize(name) = name.to_s.downcase

    def combine(name, values) = values.join(name == "cookie" ? "; " : ", ")
  end
end
