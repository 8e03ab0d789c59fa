sources = files(
  'connection.c',
  'main.c',
  'properties.c',
  'publisher.c',
  'subscriber.c',
)
uses = [
  remote,
  dependency('openssl', required: false),
  dependency('libmosquitto', version: '>=2.0', required: false),
]
