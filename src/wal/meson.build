sources = files('wal.c')
uses = [base, sqlite]
