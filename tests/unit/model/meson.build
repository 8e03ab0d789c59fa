units = ['route']
