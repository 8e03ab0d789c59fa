units = ['backoff', 'envelope']
