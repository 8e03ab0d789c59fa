sources = files(
  'arguments.c',
  'commands.c',
  'data_folder.c',
  'output.c',
  'role.c',
  'serve.c',
)
uses = [base, model, bundle, client, controller, router, executor, supervisor]
