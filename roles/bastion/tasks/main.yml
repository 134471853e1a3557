---
- name: Install the services
  pgha.shard.bastion_services:
    user: "{{ pgha_bastion_user }}"
    arguments: "{{ pgha_bastion_arguments | default(omit) }}"
    command: "{{ pgha_bastion_command | default(omit) }}"
    dir: "{{ pgha_bastion_dir | default(omit) }}"
    environment: "{{ pgha_bastion_environment | default(omit) }}"
    state: "{{ pgha_bastion_state | default(omit) }}"
    metrics_file: "{{ pgha_metrics_file | default(omit) }}"
