apiVersion: kaon/v1
kind: Runtime
metadata:
  name: go
spec:
  extensions: [.go]
  markers: [go.mod, go.work]
  styles: [event, http, fission, kubeless, lambda]
  concurrency: 64
  styleConcurrency: {lambda: 1}
  pool: {min: 1, max: 8}
  run:
    image: buildpack-deps:bookworm-curl
    command: ["{function}/.kaon/function"]
    files: go
    ownNetwork: [lambda]
  build:
    image: golang:1-bookworm
    tools:
      - {program: go, package: golang-go, locate: [env, GOROOT], paths: [src, pkg, go.env, VERSION]}
    inherit:
      variables:
        [GOPROXY, GONOPROXY, GOPRIVATE, GOSUMDB, GONOSUMDB, GOINSECURE, GOVCS, GOFLAGS, GOTOOLCHAIN]
      files: [~/.config/go/env]
    compile: &compile
      when: ["*.go"]
      command: [sh, "{runtime}/build.sh"]
  byStyle:
    fission:
      links: {/userfunc/deployarchive: /function, /userfunc/user: /function}
      findsHandler: true
      build:
        # Any file will do, so that a ready-built plugin is told why it cannot run.
        compile: {<<: *compile, when: ["*"], essential: true}
        custom:
          variable: FISSION_BUILD_COMMAND
          command: [sh, "{runtime}/fission-build/run", go]
    kubeless:
      links: {/kubeless: /function}
      secretsIn: /
    lambda:
      links: {/var/task: /function}
      findsHandler: true
