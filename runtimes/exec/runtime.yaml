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
    ownNetwork: [lambda] # or any local process could take its invocations
  build:
    compile:
      command: ["{runtime}/kaon-tidy"]
  byStyle:
    fission:
      links: {/userfunc/deployarchive: /function, /userfunc/user: /function}
      findsHandler: true
      build:
        compile:
          command: [sh, "{runtime}/fission-build/run", binary]
    lambda:
      links: {/var/task: /function}
      findsHandler: true
      markers: [bootstrap]
