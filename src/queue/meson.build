sources = files(
  'address.c',
  'depot.c',
  'depot_read.c',
  'depot_rows.c',
  'depot_write.c',
  'queue.c',
  'sql.c',
  'sqlite.c',
)
uses = [base, sqlite]
