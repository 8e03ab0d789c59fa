sources = files(
  'client.c',
  'follower.c',
  'leadership.c',
  'transport.c',
)
uses = [base, model, curl]
