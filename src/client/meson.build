sources = files(
  'client.c',
  'credentials.c',
  'download.c',
  'follower.c',
  'leadership.c',
  'report.c',
  'transport.c',
  'usage_sender.c',
)
uses = [base, metrics, model, curl]
