sources = files(
  'consumer.c',
  'link.c',
  'main.c',
  'properties.c',
  'publisher.c',
  'session.c',
)
uses = [
  remote,
  peer,
  dependency('openssl', required: false),
  dependency('librabbitmq', version: '>=0.11', required: get_option('amqp')),
]
