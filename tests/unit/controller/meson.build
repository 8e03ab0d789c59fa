units = ['cache', 'canaries', 'grant', 'keyring', 'log_files', 'route_index', 'usage_book']
