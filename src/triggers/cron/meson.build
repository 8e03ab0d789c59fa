sources = files(
  'main.c',
  'ticker.c',
)
uses = [delivery]
