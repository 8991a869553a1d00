# A small policy for the tables in examples/h100. docs/policies.md describes every key.
name: dense-8b
description: Dense 8B tables are timed on the device

governs:
  models: ["*dense-8b*"]

constants:
  systems: [h100_sxm, h200_sxm]

rules:
  table:
    - name: system
      one_of: {identity.system: systems}
      message: no other system has been qualified
    - name: device-timer
      require: "!identity.timing_boundary.startsWith('host_clock')"
      at: identity.timing_boundary
      message: a host clock counts launch overhead
      hint: time the pass with device events
  rows:
    - name: slow-row
      severity: warning
      require: row.latency_ms < 10000
      at: row.latency_ms
      message: a pass of ten seconds or more has probably hung
