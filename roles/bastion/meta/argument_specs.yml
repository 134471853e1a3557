---
# Written by make generated.
argument_specs:
  main:
    short_description: Run watch and heal under systemd
    description: The playbook C(pgha.shard.bastion) runs it. C(docs/variables.md) has the inventory's variables.
    options:
      pgha_bastion_user:
        description: Who runs the playbooks.
        type: str
        required: true
      pgha_bastion_arguments:
        description: Those of C(ansible-playbook), a word each. Anyone on the host can read them.
        type: list
        elements: str
      pgha_bastion_command:
        description: The program's name or path.
        type: str
        default: ansible-playbook
      pgha_bastion_dir:
        description: Where it runs.
        type: path
      pgha_bastion_environment:
        description: More environment variables. Anyone on the host can read them.
        type: dict
      pgha_bastion_state:
        description: C(absent) removes the services.
        type: str
        default: started
        choices:
          - started
          - absent
      pgha_metrics_file:
        description: With this, a service runs C(status) every minute, to write it.
        type: path
      pgha_templates_dir:
        description: A directory on the controller with your own templates.
        type: str
