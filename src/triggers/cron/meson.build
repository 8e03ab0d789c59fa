sources = files(
  'job.c',
  'main.c',
)
uses = [delivery]
