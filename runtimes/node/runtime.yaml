apiVersion: kaon/v1
kind: Runtime
metadata:
  name: node
spec:
  extensions: [.js, .mjs, .cjs]
  handler: index.handler
  styles: [event]
  concurrency: 64
  pool: {min: 1, max: 8}
  run:
    command:
      - node
      # Node starts before the function's memory is known, and the sandbox enforces that. So the
      # heap has no limit of its own, but is collected long before garbage could fill the sandbox.
      - --max-old-space-size=1048576
      - --heap-growing-percent=50
      - --max-semi-space-size=8
      - --v8-pool-size=1
      - "{runtime}/start.js"
    locate: [-p, process.execPath]
    files: node
    forks: false
