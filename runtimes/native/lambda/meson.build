# The style `lambda` of the exec and go runtimes. It goes with `native`.
lambda_uses = [dependency('libsodium', static: true), cc.find_library('dl')]

lambda = declare_dependency(
  link_with: static_library(
    'lambda',
    'api.c',
    'bootstrap.c',
    'events.c',
    'identity.c',
    'results.c',
    'style.c',
    '../../../src/base/encoding.c',
    include_directories: native_headers,
    dependencies: [native_uses, lambda_uses],
  ),
  dependencies: lambda_uses,
)
