# A function sees only the names of kaon.h, so its own can be any others.
runtime_programs += executable(
  'c',
  'call.c',
  'main.c',
  'template.c',
  dependencies: [native, cc.find_library('dl')],
  link_args: '-Wl,--dynamic-list=' + meson.current_source_dir() / 'exports.list',
  link_depends: 'exports.list',
  install: true,
  install_dir: runtimes_dir / 'c',
)
runtime_programs += executable(
  'kaon-tidy',
  native_tools['kaon-tidy'],
  dependencies: native,
  install: true,
  install_dir: runtimes_dir / 'c',
)
