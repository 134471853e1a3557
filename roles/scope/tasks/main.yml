---
- name: Read the inventory
  pgha.shard.scope:
    members: "{{ query('ansible.builtin.inventory_hostnames', pgha_hosts) }}"
    selected: "{{ ansible_play_hosts_all }}"
    routers: "{{ groups.pgha_routers | default([]) }}"
    host_work: "{{ _pgha_host_work | default(false) }}"
    must_be_aimed: "{{ _pgha_must_be_aimed | default(false) }}"
    candidate: "{{ pgha_candidate | default(omit) }}"
    accept_data_loss: "{{ pgha_accept_data_loss | default(omit) }}"
    allow_degraded: "{{ pgha_allow_degraded | default(omit) }}"
    rebuild_members: "{{ pgha_rebuild_members | default(omit) }}"
    rebuild_from: "{{ pgha_rebuild_from | default(omit) }}"
    discard_data: "{{ pgha_discard_data | default(omit) }}"
    allow_stall: "{{ pgha_allow_stall | default(omit) }}"
    allow_old_passwords: "{{ pgha_allow_old_passwords | default(omit) }}"
    backup_taken: "{{ pgha_backup_taken | default(omit) }}"
    give_up_slots: "{{ pgha_give_up_slots | default(omit) }}"
    release_slots: "{{ pgha_release_slots | default(omit) }}"
    retire_members: "{{ pgha_retire_members | default(omit) }}"
    declare_primary: "{{ pgha_declare_primary | default(omit) }}"
    report_file: "{{ pgha_report_file | default(omit) }}"
  run_once: true
  register: _pgha
