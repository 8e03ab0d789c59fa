sources = files(
  'agent.c',
  'command.c',
  'drain.c',
  'journal.c',
  'launcher.c',
  'specialize.c',
)
uses = [base, bundle, sandbox]

# The program compiles its own copy of what it uses, as it is linked apart from the rest.
agent_sources = sources + files(
  '../base/alloc.c',
  '../base/buffer.c',
  '../base/clock.c',
  '../base/digest.c',
  '../base/encoding.c',
  '../base/error.c',
  '../base/fs.c',
  '../base/json.c',
  '../base/process.c',
  '../base/text.c',
  '../base/units.c',
  '../bundle/manifest.c',
  '../sandbox/confine.c',
  '../sandbox/filter.c',
  '../sandbox/host.c',
  '../sandbox/interpreter.c',
  '../sandbox/network_address.c',
  '../sandbox/network_netlink.c',
  '../sandbox/network_pasta.c',
  '../sandbox/network_resolver.c',
  '../sandbox/network_tap.c',
  '../sandbox/network_uplink.c',
  '../sandbox/packet.c',
  '../sandbox/root.c',
)
