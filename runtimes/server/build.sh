#!/bin/bash
# build.sh fetch: downloads a Cargo project's crates to the cache, and keeps their lock file.
# build.sh compile: makes scripts runnable, and leaves a Cargo project's programs in target/release.
set -euo pipefail

set_up_cargo() {
  PATH=$(rustc --print sysroot)/bin:$PATH
  if ! command -v cargo >/dev/null; then
    echo "the build needs cargo, which is not beside rustc on the server; install cargo" >&2
    exit 1
  fi

  # The machine's settings are read-only, and hold credentials that must stay out of the cache.
  local settings=${CARGO_HOME:-$HOME/.cargo} name
  # Rust's stock image names a folder with none in it, which would hide those that we inherit.
  compgen -G "$settings/c*.toml" >/dev/null || [[ -e $settings/config ]] || settings=$HOME/.cargo
  export CARGO_HOME=$TMPDIR/cargo CARGO_TARGET_DIR=$KAON_CACHE/target
  mkdir -p "$CARGO_HOME" "$KAON_CACHE"/{registry,git}
  ln -s "$KAON_CACHE"/{registry,git} "$CARGO_HOME"
  for name in config.toml config credentials.toml; do
    [[ ! -e $settings/$name ]] || ln -s "$settings/$name" "$CARGO_HOME"
  done

  # Every project is built at the same path, so two at once would take each other's results.
  exec 9>"$KAON_CACHE/lock"
  flock 9
}

fetch() {
  set_up_cargo
  cargo fetch --target "$(rustc -vV | sed -n 's/^host: //p')"
  install -D -m 644 Cargo.lock "$KAON_DEPENDENCIES/Cargo.lock"
}

compile() {
  "$KAON_RUNTIME/kaon-tidy"
  [[ -e Cargo.toml ]] || return 0
  set_up_cargo
  cp .locked/Cargo.lock .

  # Cargo tells what has changed by the time of a file, and uploaded ones have none.
  find . -path ./.locked -prune -o -type f -exec touch {} +
  cargo build --release --message-format=json-render-diagnostics >"$TMPDIR/messages"

  rm -rf target
  mkdir -p target/release
  sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' "$TMPDIR/messages" >"$TMPDIR/programs"
  if [[ ! -s $TMPDIR/programs ]]; then
    echo "Cargo.toml describes no program: it needs src/main.rs or a [[bin]]" >&2
    exit 1
  fi
  xargs -d '\n' cp -t target/release <"$TMPDIR/programs"
}

case $1 in
fetch) fetch ;;
compile) compile ;;
esac
