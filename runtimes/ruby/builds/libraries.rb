# frozen_string_literal: true

# The `libraries` step: installs those gems of libraries/STYLE.gems that the machine lacks.

list = "#{ENV.fetch('KAON_RUNTIME')}/libraries/#{ENV.fetch('KAON_STYLE')}.gems"
home = ENV.fetch("KAON_LIBRARIES")
$stdout.sync = true
exit unless File.exist?(list)

GEM = [RbConfig.ruby, "-rrubygems/gem_runner", "-e", "Gem::GemRunner.new.run(ARGV)", "--"].freeze

File.foreach(list) do |line|
  name, wish = line.sub(/#.*/, "").strip.split(" ", 2)
  next unless name

  requirement = Gem::Requirement.new(wish&.split(","))
  present = Gem::Specification.find_all_by_name(name, requirement).first
  next puts("The machine has #{present.full_name}") if present

  words = ["install", name, "--version", requirement.to_s, "--no-document", "--conservative"]
  next if system({ "GEM_HOME" => home }, *GEM, *words)

  abort "could not install #{name} (#{requirement}), for the reason above. The server fetches it " \
        "once, from the source that its gemrc names, unless the machine has it, as from the " \
        "package ruby-#{name}"
end
Dir.glob("cache/*.gem", base: home).each { File.delete("#{home}/#{_1}") }
