units = ['fleet', 'table']
