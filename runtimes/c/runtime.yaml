apiVersion: kaon/v1
kind: Runtime
metadata:
  name: c
spec:
  extensions: [.c]
  styles: [event]
  concurrency: 1
  pool: {min: 2, max: 32}
  run:
    image: buildpack-deps:bookworm-curl
    command: ["{runtime}/c"]
    files: c
    forks: true
  build:
    image: buildpack-deps:bookworm
    tools:
      - {program: cc, package: gcc}
      - {program: make, package: make, when: [Makefile, makefile, GNUmakefile]}
    compile:
      when: ["*.c", Makefile, makefile, GNUmakefile]
      command: [bash, "{runtime}/build.sh"]
