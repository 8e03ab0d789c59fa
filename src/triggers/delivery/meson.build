sources = files(
  'binding.c',
  'call.c',
  'credentials.c',
  'envelope.c',
  'errand.c',
  'history.c',
  'hub.c',
  'inlet.c',
  'job.c',
  'lane.c',
  'mailbox.c',
  'outbox.c',
  'parcel.c',
  'program.c',
  'status.c',
  'tailor.c',
)
uses = [base, http, model, client]
