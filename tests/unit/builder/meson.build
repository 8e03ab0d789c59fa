units = ['credentials', 'lines', 'queue', 'secrecy', 'verdict']
