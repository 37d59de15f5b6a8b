---
scenario:
  test_sequence: [check, side_effect, converge, idempotence, verify]
