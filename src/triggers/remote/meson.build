sources = files(
  'companion.c',
  'correlation.c',
  'headers.c',
  'options.c',
  'unconfirmed.c',
)
uses = [delivery]

# For the types that bring their own TLS. Only they need OpenSSL.
peer_sources = files('peer.c')
