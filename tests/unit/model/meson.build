units = [
  'cloudevent',
  'event',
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
