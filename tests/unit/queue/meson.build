units = ['contract']
