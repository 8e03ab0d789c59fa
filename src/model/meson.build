sources = files(
  'caller.c',
  'kind.c',
  'name.c',
  'patch.c',
  'patterns.c',
  'revision.c',
  'role.c',
  'route.c',

  'scalar.c',
  'scale.c',
  'schema.c',
  'selector.c',
  'settings.c',
  'spec_runtime.c',
  'specs.c',
  'suggest.c',
  'yaml_read.c',
  'yaml_write.c',
)
uses = [base, http, libm, pcre2, yaml]
