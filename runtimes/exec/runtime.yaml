apiVersion: kaon/v1
kind: Runtime
metadata:
  name: exec
spec:
  extensions: [.sh]
  styles: [stdio, fission, lambda]
  concurrency: 1
  pool: {min: 2, max: 32}
  run:
    image: buildpack-deps:bookworm-curl
    command: ["{runtime}/exec"]
    files: exec
  build:
    compile:
      command: ["{runtime}/kaon-tidy"]
  byStyle:
    fission:
      findsHandler: true
    lambda:
      findsHandler: true
      markers: [bootstrap]
