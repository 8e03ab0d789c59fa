units = ['cloudevent', 'kind', 'route', 'schedule', 'yaml', 'zone']
