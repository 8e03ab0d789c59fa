units = ['backoff', 'json', 'log', 'map', 'poller', 'text', 'units']
