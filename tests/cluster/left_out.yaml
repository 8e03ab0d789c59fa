# The tests of tests/e2e that do not run against the chart, under the reason. All others do.
# An entry is FILE, FILE::TEST or `fixture NAME`, and may have a `*`.

Starts a server of its own, to choose its settings or user, or to kill its processes:
  - fixture start_server
  - fixture module_server
