# What the runtimes that are written in C share. They compile their own copy of what they use of src/,
# so that they link no library that a function's own could clash with, or that a sandbox may lack.
native_headers = [headers, include_directories('..')]
native_uses = [
  dependency('jansson', static: true),
  dependency('threads'),
  llhttp,
  uv.partial_dependency(compile_args: true, includes: true),
]

native = declare_dependency(
  link_with: static_library(
    'native',
    'arena.c',
    'command.c',
    'control.c',
    'event.c',
    'fission_headers.c',
    'invoke.c',
    'loopback.c',
    'opening.c',
    'output.c',
    'relay.c',
    'reply.c',
    'script.c',
    'slots.c',
    'tunnel.c',
    'wire.c',
    '../../src/base/alloc.c',
    '../../src/base/buffer.c',
    '../../src/base/charset.c',
    '../../src/base/clock.c',
    '../../src/base/copy.c',
    '../../src/base/error.c',
    '../../src/base/fs.c',
    '../../src/base/json.c',
    '../../src/base/net.c',
    '../../src/base/process.c',
    '../../src/base/rights.c',
    '../../src/base/text.c',
    '../../src/base/units.c',
    '../../src/http/body.c',
    '../../src/http/head.c',
    '../../src/http/message.c',
    '../../src/http/pairing.c',
    '../../src/http/percent.c',
    '../../src/http/tray.c',
    include_directories: native_headers,
    dependencies: native_uses,
  ),
  sources: files('sanitizer.c'),
  link_args: sanitized ? ['-Wl,--export-dynamic-symbol=__asan_default_options'] : [],
  include_directories: native_headers,
  dependencies: native_uses,
)

subdir('lambda')
subdir('python')

# A sandbox shows one runtime's folder, so each that needs one of these links its own.
native_tools = {'kaon-call': files('call_main.c'), 'kaon-tidy': files('tidy_main.c')}
