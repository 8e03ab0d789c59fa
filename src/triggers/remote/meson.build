sources = files(
  'companion.c',
  'correlation.c',
  'peer.c',
  'unconfirmed.c',
)
uses = [delivery]
