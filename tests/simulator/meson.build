simulator_headers = include_directories('..', '../unit')
simulator = declare_dependency(
  link_with: static_library(
    'simulator',
    'arrivals.c',
    'crowd.c',
    'instances.c',
    'options.c',
    'policy_kaon.c',
    'policy_keep_alive.c',
    'policy_knative.c',
    'reports.c',
    'simulation.c',
    'times.c',
    include_directories: simulator_headers,
    dependencies: executor,
  ),
  include_directories: simulator_headers,
  dependencies: executor,
)

foreach name : ['arrivals', 'model', 'options', 'scaling']
  test('simulator' / name, executable(
    'simulator-' + name,
    name + '_test.c',
    dependencies: [simulator, cmocka],
    build_by_default: false,
  ), suite: 'simulator', timeout: 300)
endforeach
