sources = files(
  'connection.c',
  'entry.c',
  'intake.c',
  'lookup.c',
  'main.c',
  'reader.c',
)
uses = [
  remote,
  peer,
  dependency('hiredis', version: '>=0.14', required: get_option('redis')),
  dependency('openssl', required: false),
]

hiredis_ssl = dependency('hiredis_ssl', required: false)
no_tls = '{when: {tls: true}, refuse: true, reason: "this build\'s hiredis has no TLS"}'
if hiredis_ssl.found()
  uses += declare_dependency(dependencies: hiredis_ssl, compile_args: '-DHAVE_HIREDIS_SSL')
endif
description = configure_file(
  input: 'type.yaml',
  output: 'type.yaml',
  configuration: {'BUILD_RULE': hiredis_ssl.found() ? 'none' : '\n    - ' + no_tls},
)
