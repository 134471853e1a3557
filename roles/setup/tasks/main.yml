---
- name: Find the shards
  ansible.builtin.import_role:
    name: pgha.shard.scope
  vars:
    _pgha_host_work: true

# A host that fails is charged to its shard afterwards, so that it stops no other.
- name: Work on the hosts
  run_once: true
  block:
    - name: Examine the hosts
      pgha.shard.member_info:
        member: "{{ item.member }}"
      loop: "{{ _pgha.hosts }}"
      loop_control:
        label: "{{ item.member.name }}"
      delegate_to: "{{ item.member.name }}"
      failed_when: false
      register: _pgha_examined

    - name: Decide what each host needs
      pgha.shard.setup_plan:
        shards: "{{ _pgha.shards }}"
        examined: "{{ _pgha_examined.results }}"
      register: _pgha_plan

    - name: Create the primaries of new shards
      pgha.shard.member_initialise:
        member: "{{ item.member }}"
        settings: "{{ item.settings }}"
        initdb_options: "{{ item.initdb_options }}"
        synchronous: "{{ item.synchronous }}"
      loop: "{{ _pgha_plan.initialise }}"
      loop_control:
        label: "{{ item.member.name }}"
      delegate_to: "{{ item.member.name }}"
      failed_when: false
      register: _pgha_initialised

    - name: Configure the running members
      pgha.shard.member_configure:
        member: "{{ item.member }}"
        primary: "{{ item.primary | default(omit) }}"
        peers: "{{ item.peers }}"
        settings: "{{ item.settings }}"
        admin_networks: "{{ item.admin_networks }}"
        replication_networks: "{{ item.replication_networks }}"
        admin_tls: "{{ item.admin_tls }}"
        replication_tls: "{{ item.replication_tls }}"
      loop: "{{ _pgha_plan.configure }}"
      loop_control:
        label: "{{ item.member.name }}"
      delegate_to: "{{ item.member.name }}"
      failed_when: false
      register: _pgha_configured

    - name: Clone the new replicas
      pgha.shard.member_clone:
        member: "{{ item.member }}"
        primary: "{{ item.primary }}"
        settings: "{{ item.settings }}"
        replication_tls: "{{ item.replication_tls }}"
      loop: "{{ _pgha_plan.clone }}"
      loop_control:
        label: "{{ item.member.name }}"
      delegate_to: "{{ item.member.name }}"
      failed_when: false
      register: _pgha_cloned

    - name: Configure the new replicas
      pgha.shard.member_configure:
        member: "{{ item.member }}"
        primary: "{{ item.primary | default(omit) }}"
        peers: "{{ item.peers }}"
        settings: "{{ item.settings }}"
        admin_networks: "{{ item.admin_networks }}"
        replication_networks: "{{ item.replication_networks }}"
        admin_tls: "{{ item.admin_tls }}"
        replication_tls: "{{ item.replication_tls }}"
      loop: "{{ _pgha_plan.configure_clones }}"
      loop_control:
        label: "{{ item.member.name }}"
      delegate_to: "{{ item.member.name }}"
      failed_when: false
      register: _pgha_clones_configured

    - name: Restart where a setting waits for it
      pgha.shard.member_restart:
        member: "{{ item.member }}"
        peers: "{{ item.peers }}"
      loop: "{{ _pgha_plan.restart }}"
      loop_control:
        label: "{{ item.member.name }}"
      delegate_to: "{{ item.member.name }}"
      when: pgha_allow_restart | bool
      failed_when: false
      register: _pgha_restarted

    - name: Collect the failures
      pgha.shard.host_outcomes:
        shards: "{{ _pgha_plan.shards }}"
        loops:
          - "{{ _pgha_initialised }}"
          - "{{ _pgha_configured }}"
          - "{{ _pgha_cloned }}"
          - "{{ _pgha_clones_configured }}"
          - "{{ _pgha_restarted }}"
      register: _pgha

- name: Take the shards under management
  run_once: true
  delegate_to: "{{ pgha_control_host }}"
  become: false
  block:
    - name: Adopt, and admit the members
      pgha.shard.shard_enlist:
        shards: "{{ _pgha.shards }}"
        timeout_seconds: "{{ pgha_timeout_seconds }}"
      register: _pgha

- name: Report
  pgha.shard.shard_report:
    shards: "{{ _pgha.shards }}"
    require: managed
    report_file: "{{ pgha_report_file | default(omit) }}"
  run_once: true
