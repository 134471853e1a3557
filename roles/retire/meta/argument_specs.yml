---
argument_specs:
  main:
    short_description: Take members out for good
    options:
      pgha_retire_members:
        description: The members to take out.
        type: list
        elements: str
        required: true
