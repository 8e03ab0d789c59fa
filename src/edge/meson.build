sources = files(
  'certificates.c',
  'edge.c',
  'tls.c',
  'tls_cipher.c',
)
uses = [base, http, model, openssl]
