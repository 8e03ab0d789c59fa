units = ['journal']
