python_dir = runtimes_dir / 'python'

foreach file : ['runtime.yaml', 'start.py']
  configure_file(input: file, output: file, copy: true, install_dir: python_dir)
endforeach

subdir('_kaon')

python_image = custom_target(
  input: python_modules,
  output: 'precompiled',
  command: [find_program('python3'), '-I', files('precompile.py'), '@OUTPUT@', '@INPUT@'],
  install: true,
  install_dir: python_dir,
)
