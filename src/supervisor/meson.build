sources = files(
  'crew.c',
  'enter_role.c',
  'keeper.c',
  'launch.c',
  'premises.c',
  'supervisor.c',
)
uses = [base, model, sandbox]
