# Without the source that keeps the sanitizer from finding leaks.
native_library = native.partial_dependency(compile_args: true, includes: true, link_args: true, links: true)

# Each NAME has NAME_fuzz.c, and its inputs in corpus/NAME.
fuzz_targets = {
  'agent': {'uses': agent},
  'archive': {'uses': bundle, 'wraps': ['openat64', 'mkdirat', 'symlinkat', 'fchmodat']},
  'credentials': {'uses': guard},
  'event': {'uses': model},
  'manifest': {'uses': compat, 'sources': 'manifest_mutator.c', 'wraps': ['glob64']},
  'native': {'uses': [lambda, native_library, http]},
  'reply': {'uses': http},
  'request': {'uses': trace, 'sources': '../../src/router/sender.c'},
  'route': {'uses': model, 'sources': '../../src/router/table.c'},
  'schedule': {'uses': model},
  'tray': {'uses': http},
}

libpython = dependency('python3-embed', method: 'pkg-config', include_type: 'system', required: false)
if has_extension and libpython.found()
  python_for_fuzzing = declare_dependency(
    compile_args: [
      '-DPYTHON_HOME="@0@"'.format(libpython.get_variable('prefix')),
      '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    ],
    include_directories: native_headers,
    dependencies: libpython,
  )
  fuzz_targets += {'extension': {'uses': [http, python_for_fuzzing], 'sources': python_extension_sources}}
endif

searches = get_option('fuzz')

foreach name, target : fuzz_targets
  link_args = searches ? ['-fsanitize=fuzzer'] : []
  foreach function : target.get('wraps', [])
    link_args += '-Wl,--wrap=' + function
  endforeach

  program = executable(
    'fuzz-' + name,
    name + '_fuzz.c', 'libfuzzer.c', searches ? [] : 'replay.c', target.get('sources', []),
    dependencies: target['uses'],
    link_args: link_args,
    build_by_default: false,
  )
  if not searches
    test('fuzz' / name, program, args: meson.current_source_dir() / 'corpus' / name, timeout: 120)
  endif
endforeach
