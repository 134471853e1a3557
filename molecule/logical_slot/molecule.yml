---
scenario:
  test_sequence:
    - prepare
    - converge
    - idempotence
    - side_effect
    - verify
verifier:
  options:
    hosts: ansible://db3
