sources = files(
  'frame.c',
  'journal.c',
  'location.c',
  'module.c',
  'places.c',
  'record.c',
  'replay.c',
  'stream.c',
)
uses = [queue, http, nats]
