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
    command: [node, "{runtime}/start.js"]
    locate: [-p, process.execPath]
    files: node
    forks: false
