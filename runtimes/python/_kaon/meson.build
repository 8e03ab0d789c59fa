# The sources are for a Python of another version than the one that precompiled them.
python_modules = []
foreach module : [
  '__init__.py',
  'aio.py',
  'cache.py',
  'control.py',
  'event.py',
  'failures.py',
  'fields.py',
  'fork.py',
  'image.py',
  'json.py',
  'leftovers.py',
  'loader.py',
  'logs.py',
  'main.py',
  'media.py',
  'replies.py',
  'server.py',
  'shadows.py',
  'streams.py',
  'style_event.py',
  'threads.py',
]
  python_modules += files(module)
  configure_file(input: module, output: module, copy: true, install_dir: python_dir / '_kaon')
endforeach
