units = ['body', 'crowd', 'head', 'lines', 'pace', 'stream', 'tray', 'websocket']
