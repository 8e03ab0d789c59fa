project(
  'kaon', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2', 'werror=true', 'b_pie=true'],
)

cc = meson.get_compiler('c')
sanitized = get_option('b_sanitize') != 'none'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DKAON_VERSION="@0@"'.format(meson.project_version()),
  '-fstack-protector-strong',
  '-ffunction-sections',
  '-fdata-sections',
  '-Wshadow',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wvla',
  '-Wno-missing-field-initializers',
  sanitized ? '-fno-sanitize-recover=all' : ['-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2'],
  language: 'c',
)
if get_option('fuzz')
  # Clang takes a variable that is there only for its cleanup to be unused.
  add_project_arguments('-fsanitize=fuzzer-no-link', '-Wno-unused-variable', language: 'c')
endif
add_project_link_arguments('-Wl,--gc-sections', '-Wl,-z,relro,-z,now', language: 'c')

subdir('console')
subdir('src')
subdir('runtimes')

queue_modules = []
if libnats.found()
  queue_modules += shared_module(
    'kaon-queue-nats', queue_nats['sources'],
    name_prefix: '',
    dependencies: queue_nats['uses'],
    gnu_symbol_visibility: 'hidden',
    link_args: '-Wl,--exclude-libs,ALL',
    install: true,
    install_dir: 'lib/kaon',
  )
endif

subdir('tests/unit')
subdir('tests/fuzz')
subdir('tests/simulator')

kaon = executable('kaon', 'src/cli/main.c', dependencies: cli, install: true)
subdir('src/cli/manual')

kaon_supervisor = executable(
  'kaon-supervisor', 'src/supervisor/main.c', dependencies: supervisor, install: true, install_dir: 'lib/kaon',
)
kaon_simulate = executable('kaon-simulate', 'tests/simulator/main.c', dependencies: simulator)

# Static, so that it needs nothing from a sandbox's root and is small and quick to fork. The address
# sanitizer cannot be, so in such a build the agent traps on undefined behaviour only.
kaon_agent = executable(
  'kaon-agent',
  'src/agent/main.c', agent_sources,
  include_directories: headers,
  dependencies: [
    dependency('jansson', static: true),
    dependency('libseccomp', static: true),
    dependency('libsodium', static: true),
  ],
  c_args: sanitized ? ['-fsanitize=undefined', '-fsanitize-undefined-trap-on-error'] : [],
  link_args: '-static',
  override_options: ['b_sanitize=none', 'b_pie=false'],
  install: true,
  install_dir: 'lib/kaon',
)

kaon_pod = executable('kaon-pod', 'src/pod/main.c', dependencies: pod, install: true, install_dir: 'lib/kaon')

# Each trigger type is a description and, but for http, a program, which the server finds by name.
trigger_programs = []
foreach type, trigger : triggers
  name = 'kaon-trigger-' + type
  configure_file(input: trigger['description'], output: name + '.yaml', copy: true, install_dir: 'lib/kaon')
  if trigger['sources'].length() > 0
    trigger_programs += executable(
      name, trigger['sources'], dependencies: trigger['uses'], install: true, install_dir: 'lib/kaon',
    )
  endif
endforeach

summary('Trigger types', triggers.keys(), list_sep: ', ')

# For the programs in place. scripts/install writes another for where it puts them.
configure_file(
  input: 'deploy/apparmor/kaon.apparmor',
  output: 'kaon.apparmor',
  configuration: {'PREFIX': meson.current_build_dir()},
)

# What `make` builds: Meson's default would compile every unit test too.
alias_target('programs', kaon, man_pages, kaon_supervisor, kaon_agent, kaon_pod, kaon_simulate, runtime_programs, trigger_programs, queue_modules)
