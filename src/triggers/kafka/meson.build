sources = files(
  'consumer.c',
  'health.c',
  'ledger.c',
  'main.c',
  'partition.c',
  'producer.c',
  'record.c',
  'setup.c',
)
uses = [remote, dependency('rdkafka', version: '>=1.8', required: get_option('kafka'))]
