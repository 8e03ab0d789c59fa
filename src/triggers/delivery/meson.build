sources = files(
  'program.c',
  'report.c',
)
uses = [base, http, model, client]
