sources = files(
  'client.c',
  'follower.c',
  'transport.c',
)
uses = [base, model, curl]
