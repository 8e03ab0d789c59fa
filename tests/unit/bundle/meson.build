units = ['ignore', 'manifest', 'pack', 'tree']
