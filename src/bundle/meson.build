sources = files(
  'archive.c',
  'draft.c',
  'folder.c',
  'gzip.c',
  'harvest.c',
  'ignore.c',
  'manifest.c',
  'pack.c',
  'reader.c',
  'tree.c',
  'unpack.c',
)
uses = [base, archive, zlib]
