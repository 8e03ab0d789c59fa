AllCops:
  TargetRubyVersion: 3.0
  NewCops: enable
  SuggestExtensions: false

Layout/LineLength: {Max: 100}
Style/StringLiterals: {EnforcedStyle: double_quotes}

Metrics/AbcSize: {Max: 30}
Metrics/CyclomaticComplexity: {Max: 10}
Metrics/MethodLength: {Max: 20}
Metrics/PerceivedComplexity: {Max: 10}

# A function's code can raise anything, and its caller must still get an answer.
Lint/RescueException: {Enabled: false}
# The runtime sets these streams up, and runs with no fiber scheduler.
Style/GlobalStdStream: {Enabled: false}
Lint/IncompatibleIoSelectWithFiberScheduler: {Enabled: false}
