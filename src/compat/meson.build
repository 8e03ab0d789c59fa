sources = files(
  'import.c',
)
uses = [base, model, bundle]
