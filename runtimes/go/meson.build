runtime_programs += executable(
  'lambda',
  'lambda_main.c',
  dependencies: [lambda, native],
  install: true,
  install_dir: runtimes_dir / 'go',
)
