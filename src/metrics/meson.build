sources = files(
  'catalog.c',
  'exposition.c',
  'histogram.c',
  'registry.c',
  'render.c',
  'report.c',
  'usage.c',
)
uses = [base, http]
