#!/bin/sh
# shellcheck disable=SC2034 # see ../common.sh
extension=.js

prepare() {
  export npm_config_cache="$KAON_CACHE/npm" npm_config_audit=false npm_config_fund=false
  export npm_config_update_notifier=false
}

build_in_place() {
  [ ! -f package.json ] || "$KAON_INTERPRETER" "$KAON_RUNTIME/builds/npm-install.js" fission
}
