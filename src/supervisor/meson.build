sources = files(
  'enter_role.c',
  'keeper.c',
  'premises.c',
  'supervisor.c',
)
uses = [base, model, sandbox]
