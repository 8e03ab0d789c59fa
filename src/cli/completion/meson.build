scripts = {
  'bash': 'bash-completion/completions/kaon',
  'zsh': 'zsh/site-functions/_kaon',
  'fish': 'fish/vendor_completions.d/kaon.fish',
}
strings = configuration_data()
foreach shell, path : scripts
  install_data('kaon.' + shell, rename: path, install_dir: get_option('datadir'), install_mode: 'rw-r--r--')
  text = import('fs').read('kaon.' + shell).strip()
  strings.set(shell, text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n'))
endforeach
configure_file(input: 'scripts.h.in', output: 'scripts.h', configuration: strings)
