exec_programs = native_tools + {'exec': files('main.c', 'run.c', 'variables.c')}

foreach name, sources : exec_programs
  runtime_programs += executable(
    name,
    sources,
    dependencies: native,
    install: true,
    install_dir: runtimes_dir / 'exec',
  )
endforeach
