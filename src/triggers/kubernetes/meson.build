sources = files(
  'access.c',
  'courier.c',
  'discovery.c',
  'journal.c',
  'main.c',
  'notice.c',
  'subscription.c',
  'watcher.c',
)
uses = [delivery, kube]
