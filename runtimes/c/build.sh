#!/bin/bash
# Makes function.so, with the source's Makefile or else from all its .c files.
set -euo pipefail

# Compilers take a byte-order mark and CRLF, but not UTF-16; make takes none of them.
tidy() {
  local mark
  mark=$(od -An -N2 -tx1 "$1")
  if [[ $mark == ' ff fe' || $mark == ' fe ff' ]]; then
    iconv -f UTF-16 -t UTF-8 "$1" >"$TMPDIR/text"
    cat "$TMPDIR/text" >"$1"
  fi
  [[ $1 == *.[ch] ]] || LC_ALL=C sed -i '1s/^\xef\xbb\xbf//; s/\r$//' "$1"
}

list() {
  find . -path '*/.*' -prune -o -type f \( "$@" \) -printf '%P\0' | sort -z
}

while IFS= read -rd '' file; do
  tidy "$file"
done < <(list -name '*.[ch]' -o -iname makefile -o -name GNUmakefile -o -name '*.mk')
"$KAON_RUNTIME/kaon-tidy"

name=${KAON_HANDLER:-handler}
name=${name##*.}
if [[ ! $name =~ ^[A-Za-z_][A-Za-z0-9_]*$ ]]; then
  echo "the handler must be the name of a C function, not \"$KAON_HANDLER\"" >&2
  exit 1
fi

# The linker names the line that uses an undefined symbol; only those of kaon.h are left for later.
# -Bsymbolic keeps a function's own error() or index() from being taken for the C library's.
link="-Wl,-Bsymbolic,-z,defs"
for symbol in $(grep -o 'kaon_[a-z_]*(' "$KAON_RUNTIME/include/kaon.h" | tr -d '('); do
  link+=",--ignore-unresolved-symbol=$symbol"
done

export CPATH=$KAON_RUNTIME/include${CPATH:+:$CPATH}
export CPPFLAGS="-DKAON_HANDLER=$name ${CPPFLAGS-}"
export CFLAGS="-O2 -g -fPIC -Wall -Werror=implicit-function-declaration ${CFLAGS-}"
export CXXFLAGS="-O2 -g -fPIC -Wall ${CXXFLAGS-}"
export LDFLAGS="$link ${LDFLAGS-}"

if [[ -e Makefile || -e makefile || -e GNUmakefile ]]; then
  # Uploaded files have no times, so what was made elsewhere would pass for up to date.
  exec make --always-make --no-print-directory
fi

mapfile -d '' sources < <(list -name '*.c')
read -ra flags <<<"$CPPFLAGS $CFLAGS $LDFLAGS"
read -ra libraries <<<"${LDLIBS-} -lm"
exec "${CC:-cc}" -shared -pthread -I. -Iinclude "${flags[@]}" -o function.so "${sources[@]/#-/./-}" \
  "${libraries[@]}"
