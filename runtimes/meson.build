# Each runtime's files go to runtimes/NAME beside the binary, so that it runs in place.
runtimes_dir = 'lib/kaon/runtimes'

subdir('node')
subdir('python')
