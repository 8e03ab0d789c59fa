# Each runtime's folder goes whole to runtimes/NAME beside the binary, so that it runs in place.
runtimes_dir = 'lib/kaon/runtimes'
runtimes = ['c', 'exec', 'go', 'image', 'java', 'node', 'python', 'ruby', 'server']

# These can run a Fission build command, and each has a copy of the scripts for that.
copies = runtimes
foreach name : ['exec', 'fission', 'go', 'node', 'python', 'ruby']
  copies += name / 'fission-build'
  install_subdir('fission-build', install_dir: runtimes_dir / name)
endforeach

runtime_programs = [
  custom_target(
    output: 'copied',
    command: [files('../scripts/copy-runtimes'), meson.current_source_dir(), '@OUTDIR@', copies],
    build_always_stale: true,
  ),
]
foreach name : runtimes
  install_subdir(name, install_dir: runtimes_dir, exclude_files: 'meson.build')
endforeach

# These have something to compile, which they add to runtime_programs.
subdir('native')
subdir('c')
subdir('exec')
subdir('fission')
subdir('go')
subdir('server')
subdir('python')
