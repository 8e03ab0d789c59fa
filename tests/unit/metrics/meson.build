units = ['histogram', 'registry', 'report', 'usage']
