units = ['map', 'text', 'units']
