#!/bin/sh
# The compile step: sets Go up, and hands over to the program in builder/.
set -eu

export GOCACHE="$KAON_CACHE/build" GOMODCACHE="$KAON_CACHE/modules" GOPATH="$KAON_CACHE/path"
export GO111MODULE=on GOWORK=off

if [ -z "$(find . -name '*.go' -print -quit)" ]; then
  [ ! -x .kaon/function ] || exit 0
  echo "there is no Go source: deploy that, not a compiled plugin, which only the program" \
    "that it was built for can load" >&2
  exit 1
fi

# From here, no go.mod of the function's has a say.
cd "$KAON_RUNTIME/builder"
case $(go env GOVERSION) in
'' | go1.1[0-8] | go1.1[0-8][!0-9]*)
  echo "functions need Go 1.19 or later, and the server has $(go version)" >&2
  exit 1
  ;;
esac

# Traces need no debugging tables. The tags keep the standard library the same with and without
# cgo, so that it is compiled once. The machine's flags come last, and win.
flags="-buildvcs=false -modcacherw -gcflags=all=-dwarf=false -ldflags=-w -tags=netgo,osusergo"
GOFLAGS="$flags $(go env GOFLAGS)"
export GOFLAGS

builder=$KAON_CACHE/builder-$(cat ./*.go | cksum | tr ' ' -)
if [ ! -x "$builder" ]; then
  echo "Compiling Go's standard library, which is not cached yet"
  fresh=$(mktemp "$builder.XXXXXX")
  CGO_ENABLED=0 go build -mod=mod -p 4 -o "$fresh" .
  mv "$fresh" "$builder"
fi

cd "$KAON_ROOT"
exec "$builder"
