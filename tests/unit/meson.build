cmocka = dependency('cmocka', required: false, disabler: true)

# Tests mirror the sources: each folder lists in units the NAME of each NAME_test.c.
foreach module : libraries + roles + ['cli', 'delivery']
  if import('fs').is_dir(module)
    subdir(module)
    foreach unit : units
      test(module / unit, executable(
        '@0@-@1@'.format(module, unit),
        module / unit + '_test.c',
        include_directories: include_directories('.'),
        dependencies: [get_variable(module), cmocka],
        build_by_default: false,
      ), timeout: 120)
    endforeach
  endif
endforeach

# A trigger type is a program and no library, so its test names the source that it needs.
test('triggers/kafka/ledger', executable(
  'kafka-ledger',
  'triggers/kafka/ledger_test.c', '../../src/triggers/kafka/ledger.c',
  include_directories: include_directories('.'),
  dependencies: [base, cmocka],
  build_by_default: false,
))

if 'kafka' in triggers
  test('triggers/kafka/producer', executable(
    'kafka-producer',
    'triggers/kafka/producer_test.c', '../../src/triggers/kafka/producer.c',
    '../../src/triggers/kafka/record.c', '../../src/triggers/kafka/setup.c',
    '../../src/triggers/remote/options.c',
    include_directories: include_directories('.'),
    dependencies: [model, http, dependency('rdkafka'), cmocka],
    build_by_default: false,
  ), timeout: 120)
endif

foreach unit : ['discovery', 'journal']
  test('triggers/kubernetes' / unit, executable(
    'kubernetes-' + unit,
    'triggers/kubernetes' / unit + '_test.c', '../../src/triggers/kubernetes' / unit + '.c',
    include_directories: include_directories('.'),
    dependencies: [kube, cmocka],
    build_by_default: false,
  ))
endforeach
