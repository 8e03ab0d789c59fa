runtime_programs += executable(
  'environment',
  files('calls.c', 'main.c', 'router.c', 'specialize.c'),
  dependencies: native,
  install: true,
  install_dir: runtimes_dir / 'fission',
)
