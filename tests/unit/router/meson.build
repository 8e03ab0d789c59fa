units = ['fleet', 'split', 'sender', 'table', 'table_model']
