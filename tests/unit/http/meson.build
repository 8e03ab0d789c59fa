units = ['body', 'head', 'lines', 'stream']
