units = ['log_record', 'network_resolver', 'packet']
