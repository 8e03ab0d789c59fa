units = ['order']
