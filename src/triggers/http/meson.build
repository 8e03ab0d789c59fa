# The routers serve these triggers, so there is no program.
sources = []
uses = []
