---
argument_specs:
  main:
    short_description: End a pause
    options: {}
