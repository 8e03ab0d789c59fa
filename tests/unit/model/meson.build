units = ['cloudevent', 'kind', 'route', 'schedule', 'timetable', 'trigger_type', 'yaml', 'zone']
