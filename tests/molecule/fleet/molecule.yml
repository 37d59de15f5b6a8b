---
scenario:
  converge_sequence: [converge]
  check_sequence: [check]
  test_sequence: [check, converge, idempotence]
