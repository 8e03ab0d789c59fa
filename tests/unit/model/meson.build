units = [
  'cloudevent',
  'event',
  'kind',
  'route',
  'schedule',
  'timetable',
  'trigger',
  'trigger_type',
  'yaml',
  'zone',
]
