units = ['keyring', 'log_files']
