apiVersion: kaon/v1
kind: Runtime
metadata:
  name: node
spec:
  extensions: [.js, .mjs, .cjs, .ts, .mts, .cts, .tsx]
  markers: [package.json]
  handler: index.handler
  styles: [event, http, fetch, fission, kubeless, lambda]
  concurrency: 64
  styleConcurrency: {lambda: 1}
  pool: {min: 1, max: 8}
  run:
    image: node:22-bookworm-slim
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
    package: nodejs
    files: node
    forks: false
  build:
    image: node:22-bookworm
    ignore:
      package-lock.json: [/node_modules/]
      npm-shrinkwrap.json: [/node_modules/]
      yarn.lock: [/node_modules/]
      pnpm-lock.yaml: [node_modules/]
    tools:
      - {program: npm, package: npm, optional: true}
    inherit:
      variables: ["npm_config_*", "NPM_CONFIG_*", NODE_EXTRA_CA_CERTS]
      files: [/etc/npmrc, ~/.npmrc, ~/.yarnrc]
    dependencies: &dependencies
      when: [package.json]
      files:
        - "*/package.json"
        - package-lock.json
        - npm-shrinkwrap.json
        - yarn.lock
        - "pnpm-*.yaml"
        - "bun.lock*"
        - .npmrc
        - .yarnrc
        - "patches/*"
        - tsconfig.json
      folder: node_modules
      command: ["{interpreter}", "{runtime}/builds/dependencies.js"]
    compile:
      # The first two match every *.ts but *.d.ts.
      when: ["*[!d].ts", "*[!.]d.ts", "*.mts", "*.cts", "*.tsx", package.json]
      command: ["{interpreter}", "{runtime}/builds/compile.js"]
  byStyle:
    fission:
      links:
        /userfunc/deployarchive: /function
        /userfunc/user: /function
        /node_modules: /kaon/libraries/fission/node_modules # where `import` looks last
      findsHandler: true
      build:
        libraries: &libraries
          command: ["{interpreter}", "{runtime}/builds/libraries.js"]
        dependencies:
          <<: *dependencies
          command: ["{interpreter}", "{runtime}/builds/dependencies.js", fission]
        compile: &typescript
          when: ["*[!d].ts", "*[!.]d.ts", "*.mts", "*.cts", "*.tsx", "*/package.json"]
          command: ["{interpreter}", "{runtime}/builds/compile.js", --only-typescript]
        custom:
          variable: FISSION_BUILD_COMMAND
          command: [sh, "{runtime}/fission-build/run", node]
    lambda:
      links: {/var/task: /function, /node_modules: /kaon/libraries/lambda/node_modules}
      findsHandler: true
      build:
        libraries: *libraries
    kubeless:
      findsHandler: true
      links: {/kubeless: /function, /node_modules: /kaon/libraries/kubeless/node_modules}
      secretsIn: /
      build:
        libraries: *libraries
        dependencies:
          <<: *dependencies
          command: ["{interpreter}", "{runtime}/builds/dependencies.js", kubeless]
        compile: *typescript
