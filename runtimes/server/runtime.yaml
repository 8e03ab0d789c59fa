apiVersion: kaon/v1
kind: Runtime
metadata:
  name: server
spec:
  markers: [Cargo.toml, Procfile]
  styles: [port, socket]
  concurrency: 64
  pool: {min: 2, max: 32}
  run:
    image: buildpack-deps:bookworm-curl
    command: ["{runtime}/server"]
    files: server
    env: {PYTHONUNBUFFERED: "1"} # or its prints would reach the log late, or never
    ownNetwork: [port]
  build:
    image: rust:1-slim-bookworm
    ignore: {Cargo.toml: [/target/]}
    tools:
      # Cargo is found beside rustc, as it cannot say where it is behind rustup's shim.
      - {program: rustc, package: cargo, when: [Cargo.toml], locate: [--print, sysroot]}
      - {program: cc, package: gcc, when: [Cargo.toml]}
    inherit:
      variables: ["CARGO_*", RUSTFLAGS]
      files: [~/.cargo/config.toml, ~/.cargo/config, ~/.cargo/credentials.toml]
    dependencies:
      when: [Cargo.toml]
      files: ["*Cargo.toml", Cargo.lock, .cargo/config.toml]
      folder: .locked
      command: [bash, "{runtime}/build.sh", fetch]
    compile:
      command: [bash, "{runtime}/build.sh", compile]
