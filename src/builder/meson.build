sources = files(
  'builder.c',
)
uses = [base, model, bundle, client, sandbox]
