subdir('_kaon')

runtime_programs += custom_target(
  input: python_modules,
  output: ['precompiled', 'precompiled-extras', 'precompiled-adapters'],
  command: [find_program('python3'), '-I', files('precompile.py'), '@OUTPUT@', '@INPUT@'],
  install: true,
  install_dir: runtimes_dir / 'python',
)

# The extension is optional: without it, the runtime does the same in Python.
python_headers = dependency('python3', version: '>=3.9', method: 'pkg-config', include_type: 'system', required: false)
stable_abi = '-DPy_LIMITED_API=0x03090000'
has_extension = python_headers.found() and cc.check_header('Python.h', args: stable_abi, dependencies: python_headers)
summary('Extension for Python', has_extension, bool_yn: true)
if not has_extension
  subdir_done()
endif

# No plain interpreter can load what the address sanitizer has built, so in such a build the extension
# traps on undefined behaviour only.
runtime_programs += shared_module(
  'extension',
  python_extension_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  include_directories: native_headers,
  dependencies: python_headers.partial_dependency(compile_args: true, includes: true),
  c_args: [stable_abi, sanitized ? ['-fsanitize=undefined', '-fsanitize-undefined-trap-on-error'] : []],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: runtimes_dir / 'python',
)
