sources = files('main.c')
uses = [delivery]
