sources = files(
  'address.c',
  'clerk.c',
  'depot.c',
  'depot_export.c',
  'depot_import.c',
  'depot_read.c',
  'depot_rows.c',
  'depot_write.c',
  'nats.c',
  'queue.c',
  'sql.c',
  'sqlite.c',
  'tables.c',
)
uses = [base, wal, cc.find_library('dl', required: false)]
