units = ['kind', 'route', 'yaml']
