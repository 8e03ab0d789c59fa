sources = files(
  'role.c',

)
uses = [base, http, pcre2, yaml]
