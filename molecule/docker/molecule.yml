---
scenario:
  test_sequence:
    - create
    - prepare
    - converge
    - idempotence
    - side_effect
    - verify
    - destroy
