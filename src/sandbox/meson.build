sources = files(
  'cgroup.c',
  'cgroup_tree.c',
  'channel.c',
  'host.c',
  'packet.c',
)
uses = [base, seccomp]
