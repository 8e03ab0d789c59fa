sources = files(
  'container.c',
  'draft.c',
  'field.c',
  'field_tree.c',
  'fission/environment.c',
  'fission/function.c',
  'fission/package.c',
  'fission/platform.c',
  'fission/queue.c',
  'fission/route_path.c',
  'fission/specs.c',
  'fission/trigger.c',
  'foreign.c',
  'import.c',
  'kubernetes.c',
  'language.c',
)
uses = [base, http, model, bundle]
