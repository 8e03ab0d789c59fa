#!/bin/sh
# A plugin only loads into the very program that it was built for. So where a command builds one,
# it gets an archive of the package instead, and the usual compile step takes over from that.
# shellcheck disable=SC2016,SC2034 # see ../common.sh
extension=.go

prepare() {
  KAON_GO=$(command -v go)
  GOLANG_VERSION=$(go env GOVERSION | cut -c 3-)
  export KAON_GO GOLANG_VERSION GOPATH="$HOME/go"
  export GOCACHE="$KAON_CACHE/build" GOMODCACHE="$KAON_CACHE/modules"
  mkdir -p "$GOPATH/src"
  provide 'exec /bin/sh "$KAON_FISSION_BUILD/go" "$@"' go
}

finish() {
  for file in *; do
    if [ -f "$file" ] && [ "$(head -n 1 "$file" | tr -d '\000')" = kaon-go-package ]; then
      mv -- "$file" "$TMPDIR/package"
      tail -n +2 "$TMPDIR/package" | tar -xf -
      break
    fi
  done
  exec sh "$KAON_RUNTIME/build.sh"
}
