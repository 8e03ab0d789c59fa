server_programs = native_tools + {
  'server': files('launch.c', 'main.c', 'program.c', 'seclusion.c'),
}

foreach name, sources : server_programs
  runtime_programs += executable(
    name,
    sources,
    dependencies: native,
    install: true,
    install_dir: runtimes_dir / 'server',
  )
endforeach
