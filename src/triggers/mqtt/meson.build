sources = files(
  'connection.c',
  'dialer.c',
  'filter.c',
  'main.c',
  'properties.c',
  'publisher.c',
  'subscriber.c',
)
uses = [
  remote,
  peer,
  dependency('openssl', required: false),
  dependency('libmosquitto', version: '>=2.0', required: get_option('mqtt')),
]
