units = ['arguments', 'entry', 'function_flags', 'trigger_flags']
