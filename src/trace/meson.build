sources = files(
  'collector.c',
  'context.c',
  'exporter.c',
  'otlp.c',
  'span.c',
  'tracer.c',
)
uses = [base, http, model, client]
