#!/bin/sh
# Both build steps: compiles the runtime once, and hands over to the program in builder/.
set -eu

java() {
  "$KAON_INTERPRETER" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData \
    -Xmx$((KAON_BUILD_MEMORY / 2048))k -Djava.io.tmpdir="$TMPDIR" -Dfile.encoding=UTF-8 "$@"
}

# Debian's JRE has the compiler's module too, though it has no javac.
compile_runtime() {
  modules=$(java --list-modules)
  case $modules in
  *jdk.compiler@1[7-9]* | *jdk.compiler@[2-9][0-9]*) ;;
  *)
    echo "functions need a JDK, 17 or later: install default-jdk-headless on the server" >&2
    exit 1
    ;;
  esac
  echo "Compiling the Java runtime, which is not cached yet"
  fresh=$(mktemp -d "$classes.XXXXXX")
  # By default, each + on strings makes a class while the program runs, which slows its start.
  java -m jdk.compiler/com.sun.tools.javac.Main -XDstringConcat=inline -encoding UTF-8 \
    -d "$fresh" starter/kaon/*.java serve/*.java builder/*.java
  mv -T "$fresh" "$classes" 2>/dev/null || rm -rf "$fresh" # another build may have been first
}

cd "$KAON_RUNTIME"
version=$(cat starter/kaon/*.java serve/*.java builder/*.java | cksum | tr ' ' -)
classes=$KAON_CACHE/runtime-$version
[ -d "$classes" ] || compile_runtime

cd "$KAON_ROOT"
java -cp "$classes" kaon.builder.Builder "$1"
