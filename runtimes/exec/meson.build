exec_programs = native_tools + {'exec': files('main.c', 'run.c', 'style_fission.c', 'variables.c')}

foreach name, sources : exec_programs
  runtime_programs += executable(
    name,
    sources,
    dependencies: [lambda, native],
    install: true,
    install_dir: runtimes_dir / 'exec',
  )
endforeach

# The programs that load it have no sanitizer.
runtime_programs += shared_module(
  'fission-router',
  'fission_router.c',
  name_prefix: '',
  include_directories: headers,
  dependencies: cc.find_library('dl'),
  override_options: 'b_sanitize=none',
  install: true,
  install_dir: runtimes_dir / 'exec',
)
