units = ['backoff', 'json', 'log', 'map', 'text', 'units']
