sources = files(
  'convert.c',
  'dial.c',
  'durable.c',
  'jetstream.c',
  'link.c',
  'main.c',
  'puller.c',
  'relay.c',
  'sender.c',
  'wire.c',
)
uses = [remote, dependency('libnats', version: '>=3.4', required: false)]
