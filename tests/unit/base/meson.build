units = ['backoff', 'json', 'map', 'text', 'units']
