# The folders are made anew, so that a command that has gone leaves no page behind.
man_pages = custom_target(
  'man-pages',
  input: meson.project_source_root() / 'docs/settings.md',
  output: ['man1', 'man5'],
  command: ['sh', '-c', 'rm -rf "$2" "$3" && "$0" man-pages "$@"', kaon, '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: get_option('mandir'),
)
