---
argument_specs:
  main:
    short_description: Run watch as a systemd service
    options:
      pgha_bastion_user:
        description: Who runs the playbooks.
        type: str
        required: true
      pgha_bastion_arguments:
        description: The arguments of ansible-playbook, a word each. Anyone on the host can read them.
        type: list
        elements: str
      pgha_bastion_command:
        description: The name or path of ansible-playbook.
        type: str
      pgha_bastion_dir:
        description: Where it runs. The default is the user's home.
        type: path
      pgha_bastion_environment:
        description: Its environment. Anyone on the host can read it.
        type: dict
      pgha_metrics_file:
        description: Where status writes its metrics.
        type: path
      pgha_bastion_state:
        description: Whether the services should exist.
        type: str
        choices: [started, absent]
