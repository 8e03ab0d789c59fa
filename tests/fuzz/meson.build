# Each NAME has NAME_fuzz.c, and its inputs in corpus/NAME.
fuzz_targets = {
  'agent': {'uses': agent},
  'archive': {'uses': bundle, 'wraps': ['openat64', 'mkdirat', 'symlinkat', 'fchmodat']},
  'credentials': {'uses': guard},
  'event': {'uses': model},
  'manifest': {'uses': compat, 'sources': 'manifest_mutator.c', 'wraps': ['glob64']},
  'reply': {'uses': http},
  'request': {'uses': http},
  'route': {'uses': model, 'sources': '../../src/router/table.c'},
  'schedule': {'uses': model},
}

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
