headers = include_directories('.')

archive = dependency('libarchive', include_type: 'system')
curl = dependency('libcurl', version: '>=7.85', include_type: 'system')
jansson = dependency('jansson', version: '>=2.14')
libm = cc.find_library('m')
libnats = dependency('libnats', version: '>=3.4', required: get_option('nats'))
nghttp2 = dependency('libnghttp2')
openssl = dependency('openssl', version: '>=3.0')
pcre2 = dependency('libpcre2-8')
seccomp = dependency('libseccomp')
sodium = dependency('libsodium')
sqlite = dependency('sqlite3')
uv = dependency('libuv')
yaml = dependency('yaml-0.1')
zlib = dependency('zlib')

llhttp = dependency('libllhttp', required: false)
if not llhttp.found()
  # Debian 12 has no such library, but its node-llhttp package ships the C sources.
  llhttp_headers = include_directories('/usr/share/include/llhttp', is_system: true)
  llhttp = declare_dependency(
    include_directories: llhttp_headers,
    link_with: static_library(
      'llhttp',
      ['/usr/share/llhttp/api.c', '/usr/share/llhttp/http.c', '/usr/share/llhttp/llhttp.c'],
      include_directories: llhttp_headers,
      c_args: '-w',
    ),
  )
endif

# Each folder sets sources and uses, and becomes a library and a dependency of its own name.
# A library uses only those before it, and no role uses another.
libraries = ['base', 'http', 'metrics', 'model', 'bundle', 'guard', 'client', 'edge', 'trace', 'wal', 'store', 'queue', 'kube', 'sandbox']
roles = ['controller', 'router', 'executor', 'builder', 'ingress', 'agent', 'pod', 'supervisor']

foreach module : libraries + roles + ['compat', 'cli']
  subdir(module)
  set_variable(module, declare_dependency(
    link_with: static_library(module, sources, include_directories: headers, dependencies: uses),
    include_directories: headers,
    dependencies: uses,
  ))
endforeach

subdir('nats')

# Loaded only for a nats:// queue, and left out of a build that lacks the library.
subdir('queue/nats')
queue_nats = {'sources': sources, 'uses': uses}

subdir('triggers')
