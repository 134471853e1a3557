---
- name: Read the inventory
  pgha.shard.scope:
    playbook: heal
  run_once: true
  register: _pgha_run

- name: Look for members that are not well
  pgha.shard.shard_healing:
    state: surveyed
  run_once: true
  delegate_to: "{{ _pgha_run.control_host }}"
  become: false
  register: _pgha_step

# Included, so that a run with nothing to do names none of them.
- name: Work on their hosts, if there are any
  ansible.builtin.include_tasks: hosts.yml
  when: _pgha_step.hosts_due
  run_once: "{{ not _pgha_step.hosts_due }}"

- name: Report
  ansible.builtin.import_role:
    name: pgha.shard._common
    tasks_from: report
