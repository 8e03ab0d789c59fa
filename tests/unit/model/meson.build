units = ['cloudevent', 'kind', 'route', 'schedule', 'timetable', 'yaml', 'zone']
