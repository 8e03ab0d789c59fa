# The Python runtime's extension, which runtimes/python builds into its own folder.
python_extension_sources = files(
  'event.c',
  'fields.c',
  'json.c',
  'module.c',
  'pure.c',
  'replies.c',
  'server.c',
  '../../../src/base/alloc.c',
  '../../../src/base/rights.c',
  '../../../src/http/tray.c',
)
