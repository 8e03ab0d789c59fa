sources = files(
  'backlog.c',
  'call.c',
  'catalog.c',
  'entry.c',
  'fleet.c',
  'headers.c',
  'link.c',
  'problem.c',
  'queue.c',
  'ration.c',
  'relay.c',
  'router.c',
  'table.c',
)
uses = [base, http, model, client]
