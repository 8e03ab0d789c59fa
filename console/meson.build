console_bundle = custom_target(
  'console',
  output: ['console_files.c', 'console-licenses.txt'],
  depfile: 'console.d',
  command: [find_program('embed'), '@OUTPUT0@', '@OUTPUT1@', '@DEPFILE@'],
  depend_files: ['build.mjs', 'package-lock.json'],
  install: true,
  install_dir: [false, get_option('datadir') / 'doc/kaon'],
)
