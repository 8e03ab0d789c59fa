sources = files(
  'callout.c',
  'calls.c',
  'code.c',
  'control.c',
  'forks.c',
  'furnish.c',
  'gate.c',
  'inbox.c',
  'inner.c',
  'logs.c',
  'move_in.c',
  'order.c',
  'port.c',
  'slot.c',
  'tenant.c',
)
uses = [base, http, model, bundle, sandbox]
