sources = files(
  'course.c',
  'crew.c',
  'enter_role.c',
  'enter_supervisor.c',
  'handover.c',
  'keeper.c',
  'launch.c',
  'notify.c',
  'premises.c',
  'release.c',
  'supervisor.c',
  'team.c',
  'terminal.c',
  'trial.c',
  'upgrade.c',
)
uses = [base, model, sandbox]
