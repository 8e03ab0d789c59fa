apiVersion: kaon/v1
kind: Runtime
metadata:
  name: python
spec:
  extensions: [.py]
  markers: [requirements.txt, pyproject.toml]
  handler: main.handler
  styles: [event, wsgi, asgi, fission, fission-fastapi, kubeless, lambda]
  concurrency: 1
  styleConcurrency: {asgi: 64}
  pool: {min: 2, max: 32}
  run:
    image: python:3.12-slim-bookworm
    command: [python3, -I, -S, -B, -u, "{runtime}/start.py"]
    locate: [-I, -S, -c, "import os, sys; print(os.path.realpath(sys.executable))"]
    package: python3
    files: python
    forks: true
  build:
    image: python:3.12-bookworm
    ignore:
      requirements.txt: [/.venv/, /venv/, /.packages/]
      pyproject.toml: [/.venv/, /venv/, /.packages/]
    tools:
      - {program: uv, package: uv, optional: true}
    inherit:
      variables: ["PIP_*", "UV_*"]
      files:
        - /etc/pip.conf
        - /etc/xdg/pip/pip.conf
        - /etc/uv/uv.toml
        - ~/.pip/pip.conf
        - ~/.config/pip/pip.conf
        - ~/.config/uv/uv.toml
    dependencies:
      when: [requirements.txt, pyproject.toml]
      files: [uv.lock, uv.toml, poetry.lock]
      folder: .packages
      command: [sh, -c, 'exec "$KAON_INTERPRETER" -I -B -u -W ignore "$KAON_RUNTIME/install.py"']
  byStyle:
    fission: &fission
      links: {/userfunc/deployarchive: /function, /userfunc/user: /function}
      findsHandler: true
      build:
        libraries: &libraries
          command:
            [sh, -c, 'exec "$KAON_INTERPRETER" -I -B -u -W ignore "$KAON_RUNTIME/install.py" libraries']
        custom:
          variable: FISSION_BUILD_COMMAND
          command: [sh, "{runtime}/fission-build/run", python]
    fission-fastapi: *fission
    lambda:
      links: {/var/task: /function}
      findsHandler: true
      build:
        libraries: *libraries
    kubeless:
      links: {/kubeless: /function}
      secretsIn: /
      build:
        libraries: *libraries
