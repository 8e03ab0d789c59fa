sources = files(
  'client.c',
  'download.c',
  'follower.c',
  'leadership.c',
  'report.c',
  'transport.c',
)
uses = [base, model, curl]
