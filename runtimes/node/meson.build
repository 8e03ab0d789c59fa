foreach file : ['runtime.yaml']
  configure_file(input: file, output: file, copy: true, install_dir: runtimes_dir / 'node')
endforeach
