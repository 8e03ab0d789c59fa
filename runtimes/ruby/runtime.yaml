apiVersion: kaon/v1
kind: Runtime
metadata:
  name: ruby
spec:
  extensions: [.rb, .ru]
  markers: [Gemfile, config.ru]
  handler: main.handler
  styles: [event, rack, fission, kubeless]
  concurrency: 1
  pool: {min: 1, max: 16}
  run:
    image: ruby:3.3-slim-bookworm
    command: [ruby, --disable-gems, -Eutf-8, "{runtime}/start.rb"]
    locate: [--disable-gems, -e, "puts File.realpath('/proc/self/exe')"]
    package: ruby
    files: ruby
    paths: [/var/lib/gems, share/rubygems, share/gems]
    forks: true
  build:
    image: ruby:3.3-bookworm
    inherit:
      variables: ["BUNDLE_*"]
      files: [/etc/gemrc, ~/.gemrc, ~/.bundle/config]
    dependencies: &dependencies
      when: [Gemfile]
      files:
        - "*Gemfile*"
        - "*.gemspec"
        - "*/version.rb"
        - .ruby-version
        - .bundle/config
        - "vendor/bundle/*"
        - "vendor/cache/*"
      folder: .gems
      command: ["{interpreter}", "{runtime}/builds/dependencies.rb"]
    compile:
      when: [Gemfile]
      command: ["{interpreter}", "{runtime}/builds/compile.rb"]
  byStyle:
    fission:
      links: {/userfunc/deployarchive: /function, /userfunc/user: /function}
      findsHandler: true
      build:
        libraries: &libraries
          command: ["{interpreter}", "{runtime}/builds/libraries.rb"]
        dependencies: &gems
          <<: *dependencies
          command: ["{interpreter}", "{runtime}/builds/dependencies.rb", --any-ruby]
        compile: &lock
          when: [Gemfile]
          command: ["{interpreter}", "{runtime}/builds/compile.rb", --any-ruby]
        custom:
          variable: FISSION_BUILD_COMMAND
          command: [sh, "{runtime}/fission-build/run", ruby]
    kubeless:
      links: {/kubeless: /function}
      secretsIn: /
      build:
        libraries: *libraries
        dependencies: *gems
        compile: *lock
