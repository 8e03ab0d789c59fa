sources = files(
  'address.c',
  'clerk.c',
  'depot.c',
  'depot_export.c',
  'depot_import.c',
  'depot_read.c',
  'depot_rows.c',
  'depot_write.c',
  'queue.c',
  'sql.c',
  'sqlite.c',
  'tables.c',
)
uses = [base, sqlite]
