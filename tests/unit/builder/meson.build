units = ['credentials', 'lines', 'queue', 'secrecy']
