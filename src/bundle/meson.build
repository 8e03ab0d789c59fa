sources = files(
  'manifest.c',

)
uses = [base, archive]
