sources = files(
  'cgroup.c',
  'cgroup_tree.c',
  'channel.c',
  'confine.c',
  'filter.c',
  'host.c',
  'interpreter.c',
  'launcher.c',
  'network.c',
  'packet.c',
  'root.c',
)
uses = [base, model, seccomp]
