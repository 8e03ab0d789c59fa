# frozen_string_literal: true

# Kaon's Ruby runtime: docs/runtime-contract.md says what it does.

# These come before RubyGems, so that they are Ruby's own, whatever gems the machine has.
require "io/wait"
require "json"
require "socket"
require "rubygems"

require_relative "kaon/main"

Kaon::Main.run
