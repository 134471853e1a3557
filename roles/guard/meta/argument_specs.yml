---
argument_specs:
  main:
    short_description: Start the guards of the members that a run has worked on
    options: {}
