subdir('delivery')
delivery = declare_dependency(
  link_with: static_library('delivery', sources, include_directories: headers, dependencies: uses),
  include_directories: headers,
  dependencies: uses,
)

# What the brokers' drivers share.
subdir('remote')
remote = declare_dependency(sources: sources, dependencies: uses)
peer = declare_dependency(sources: peer_sources)

# Each folder sets sources and uses. A type whose library is missing is left out of the build.
triggers = {}
foreach type : ['amqp', 'cron', 'http', 'kafka', 'kubernetes', 'mqtt', 'nats', 'queue', 'redis']
  if import('fs').is_dir(type)
    description = files(type / 'type.yaml')
    subdir(type)
    available = true
    foreach used : uses
      available = available and used.found()
    endforeach
    if available
      triggers += {type: {'description': description, 'sources': sources, 'uses': uses}}
    endif
  endif
endforeach
