sources = files(
  'client.c',
  'follower.c',
  'log_shipper.c',
  'transport.c',
)
uses = [base, model, curl]
