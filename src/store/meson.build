sources = files(
  'database.c',
  'sqlite.c',
  'store.c',
)
uses = [base, sqlite]
