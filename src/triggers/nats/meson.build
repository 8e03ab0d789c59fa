sources = files(
  'convert.c',
  'durable.c',
  'jetstream.c',
  'link.c',
  'main.c',
  'puller.c',
  'relay.c',
  'sender.c',
  'wire.c',
)
uses = [remote, libnats, nats]
