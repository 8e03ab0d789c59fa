apiVersion: kaon/v1
kind: Runtime
metadata:
  name: python
spec:
  extensions: [.py]
  handler: main.handler
  styles: [event]
  concurrency: 1
  pool: {min: 2, max: 32}
  run:
    command: [python3, -I, -S, -B, -u, "{runtime}/start.py"]
    locate: [-I, -S, -c, "import os, sys; print(os.path.realpath(sys.executable))"]
    files: python
    forks: true
