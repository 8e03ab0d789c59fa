subdir('_kaon')

runtime_programs += custom_target(
  input: python_modules,
  output: ['precompiled', 'precompiled-extras', 'precompiled-adapters'],
  command: [find_program('python3'), '-I', files('precompile.py'), '@OUTPUT@', '@INPUT@'],
  install: true,
  install_dir: runtimes_dir / 'python',
)
