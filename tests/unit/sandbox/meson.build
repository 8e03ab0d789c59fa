units = ['packet']
