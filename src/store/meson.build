sources = files(
  'database.c',
  'etcd.c',
  'etcd_commit.c',
  'etcd_compaction.c',
  'etcd_format.c',
  'etcd_history.c',
  'etcd_lease.c',
  'etcd_link.c',
  'etcd_read.c',
  'etcd_stream.c',
  'etcd_txn.c',
  'etcd_url.c',
  'etcd_window.c',
  'sqlite.c',
  'store.c',
)
uses = [base, client, http, wal, zlib]
