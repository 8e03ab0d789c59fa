sources = files(
  'code.c',
  'control.c',
  'furnish.c',
  'inbox.c',
  'inner.c',
  'port.c',
)
uses = [base, http, model, bundle, sandbox]
