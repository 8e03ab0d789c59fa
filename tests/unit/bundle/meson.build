units = ['ignore', 'pack', 'tree']
