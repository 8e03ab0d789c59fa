#!/bin/sh
# What `run` and `stock` share. A file in languages/ replaces any of the first four.

# shellcheck disable=SC2034 # for a result that is one file
extension=

# Sets up the tools that a build command may call.
prepare() { :; }

# The stock build, in the source's folder.
build_in_place() { :; }

# Makes the result, in the working folder, ready to run here.
finish() { :; }

fail() {
  echo "error: $*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null 2>&1
}

# provide SCRIPT NAME... puts a program on PATH under each name.
provide() {
  script=$1
  shift
  for name; do
    printf '#!/bin/sh\n%s\n' "$script" >"$TMPDIR/tools/$name"
    chmod +x "$TMPDIR/tools/$name"
  done
}

# shellcheck disable=SC2016 # the programs expand these
provide_tools() {
  mkdir -p "$TMPDIR/tools"
  # A build cannot change the system, which often has the compiler that a script asks for.
  provide 'echo "skipped: ${0##*/} $*: a build uses the system packages that the server has" >&2' \
    apk apt apt-get
  if [ -n "$KAON_FISSION_LANGUAGE" ]; then
    provide 'exec /bin/sh "$KAON_FISSION_BUILD/stock"' build defaultBuildCmd
    # Scripts were written for Alpine's sh, which has [[, source and pipefail. Debian's has not.
    if has bash; then provide 'exec bash "$@"' sh ash; fi
  fi
  prepare
  PATH=$TMPDIR/tools:$PATH
}

mark=$(printf '\357\273\277')
return_key=$(printf '\r')

is_compiled() {
  [ "$(head -c 4 "$1" | tail -c 3 | tr -d '\000')" = ELF ]
}

# A script may have been saved on Windows, and any program may have lost its execute bit in a zip.
mend() {
  chmod +x "$1"
  if is_compiled "$1"; then return; fi
  case $(head -n 1 "$1") in
  "$mark"* | *"$return_key") LC_ALL=C sed -i "1s/^$mark//; s/$return_key\$//" "$1" ;;
  esac
}

mend_shell_scripts() {
  find . -name node_modules -prune -o -type f -name '*.sh' -print |
    while IFS= read -r file; do mend "$file"; done
}

# Does not return. The program is one of the source's, in the working folder, or of the system's.
run_program() {
  program=$1
  shift
  case $program in
  /*) ;;
  */*) run_own "$program" "$@" ;;
  *) has "$program" || run_own "./$program" "$@" ;;
  esac
  has "$program" || fail "the build command names $program, which the server does not have"
  exec "$program" "$@"
}

# A script's interpreter is found by its name, since its path is that of another system.
run_own() {
  [ -f "$1" ] || fail "the build command names ${1#./}, which is not in the source"
  mend "$1"
  if is_compiled "$1"; then exec "$@"; fi

  opening=$(head -n 1 "$1")
  case $opening in
  '#!'*) opening=${opening#??} ;;
  *) opening='sh' ;;
  esac
  read -r interpreter options <<END
$opening
END
  # shellcheck disable=SC2086 # the options are to be split
  exec "${interpreter##*/}" $options "$@"
}

if [ -n "$KAON_FISSION_LANGUAGE" ]; then
  # shellcheck source=/dev/null
  . "$KAON_FISSION_BUILD/languages/$KAON_FISSION_LANGUAGE.sh"
fi
