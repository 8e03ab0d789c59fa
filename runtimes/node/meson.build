foreach file : [
  'cache.js',
  'call.js',
  'detect-modules.js',
  'event.js',
  'failures.js',
  'loader.js',
  'logs.js',
  'media.js',
  'rehearsal.js',
  'replies.js',
  'server.js',
  'start.js',
  'streams.js',
  'style-event.js',
  'runtime.yaml',
]
  configure_file(input: file, output: file, copy: true, install_dir: runtimes_dir / 'node')
endforeach
