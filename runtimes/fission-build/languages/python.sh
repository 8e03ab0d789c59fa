#!/bin/sh
# shellcheck disable=SC2016,SC2034 # see ../common.sh
extension=.py

prepare() {
  provide 'exec "$KAON_INTERPRETER" "$@"' python python3
  provide 'exec "$KAON_INTERPRETER" -I -B "$KAON_RUNTIME/install.py" pip "$@"' pip pip3
  # What is installed without --target, such as a newer pip, goes to the build's own home.
  export PATH="$HOME/.local/bin:$PATH" PIP_BREAK_SYSTEM_PACKAGES=1 PIP_REQUIRE_VIRTUALENV=0
  export PIP_CACHE_DIR="$KAON_CACHE/pip" PIP_COMPILE=0 PIP_PROGRESS_BAR=off
  export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
}

build_in_place() {
  [ ! -f requirements.txt ] || pip3 install --requirement requirements.txt --target .
}

finish() {
  "$KAON_INTERPRETER" -I -B -W ignore "$KAON_RUNTIME/install.py" bytecode
}
