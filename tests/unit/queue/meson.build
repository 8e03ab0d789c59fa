# These tests load the NATS driver, which a program looks for beside itself.
units = []
if libnats.found()
  module_copy = custom_target(
    'queue-module', input: queue_modules, output: '@PLAINNAME@', command: ['cp', '@INPUT@', '@OUTPUT@'],
  )
  foreach unit : ['contract', 'nats']
    program = executable(
      'queue-' + unit,
      unit + '_test.c',
      include_directories: include_directories('..'),
      dependencies: [queue, libnats, cmocka],
      build_by_default: false,
    )
    test('queue' / unit, program, depends: module_copy, timeout: 120)
  endforeach
endif
