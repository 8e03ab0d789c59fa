#!/bin/sh

build_in_place() {
  [ ! -f build.sh ] || (run_program ./build.sh)
}

finish() {
  "$KAON_RUNTIME/kaon-tidy"
}
