sources = files(
  'blueprint.c',
  'ingress.c',
  'upkeep.c',
)
uses = [base, model, client, kube]
