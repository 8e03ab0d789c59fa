units = ['wal']
