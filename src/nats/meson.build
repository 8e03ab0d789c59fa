# What the trigger and the queue's module share. `kaon` itself links no broker's library.
nats = declare_dependency(sources: files('dial.c'), dependencies: libnats)
