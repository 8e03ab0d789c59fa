units = ['arguments', 'entry', 'function_flags']
