units = ['cors', 'limiter', 'passwords', 'webhook']
