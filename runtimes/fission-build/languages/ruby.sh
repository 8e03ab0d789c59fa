#!/bin/sh
# shellcheck disable=SC2016,SC2034 # see ../common.sh
extension=.rb

prepare() {
  provide 'exec "$KAON_INTERPRETER" -e "load Gem.bin_path(%(bundler), %(bundle))" -- "$@"' \
    bundle bundler
  export BUNDLE_USER_CACHE="$KAON_CACHE" BUNDLE_SILENCE_ROOT_WARNING=true
  # Or it would fetch the one that a lock file names, which may not run on this Ruby.
  BUNDLER_VERSION=$("$KAON_INTERPRETER" -rbundler/version -e 'print Bundler::VERSION')
  export BUNDLER_VERSION
  # Where `gem install` can write.
  export GEM_HOME="$HOME/gems"
}

build_in_place() {
  [ -f Gemfile.lock ] || return 0
  KAON_ROOT=$PWD KAON_DEPENDENCIES=$TMPDIR/gems \
    "$KAON_INTERPRETER" "$KAON_RUNTIME/builds/dependencies.rb" --any-ruby
  vendored=vendor/bundle/ruby/$("$KAON_INTERPRETER" -e 'print RbConfig::CONFIG["ruby_version"]')
  rm -rf "$vendored"
  mkdir -p "${vendored%/*}"
  mv "$TMPDIR/gems" "$vendored"
}
