units = ['json', 'map', 'text', 'units']
