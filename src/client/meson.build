sources = files(
  'client.c',
  'follower.c',
  'leadership.c',
  'report.c',
  'transport.c',
)
uses = [base, model, curl]
