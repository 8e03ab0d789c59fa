units = ['network_resolver', 'packet']
