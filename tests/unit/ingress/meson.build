units = ['blueprint']
