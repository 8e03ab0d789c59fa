units = [
  'cloudevent',
  'event',
  'image',
  'kind',
  'pod_pass',
  'route',
  'schedule',
  'timetable',
  'trigger',
  'trigger_type',
  'yaml',
  'zone',
]
