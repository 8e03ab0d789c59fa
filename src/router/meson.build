sources = files(
  'backlog.c',
  'call.c',
  'catalog.c',
  'entry.c',
  'farewell.c',
  'fleet.c',
  'headers.c',
  'link.c',
  'lookout.c',
  'problem.c',
  'queue.c',
  'ration.c',
  'relay.c',
  'router.c',
  'table.c',
)
uses = [base, http, model, client]
