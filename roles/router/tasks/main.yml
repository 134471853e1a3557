---
- name: Route
  run_once: true
  block:
    - name: Find the routers
      pgha.shard.helper_plan:
        shards: "{{ _pgha.shards }}"
        routers: "{{ groups.pgha_routers | default([]) }}"
      register: _pgha_helpers

    - name: Configure the routers
      pgha.shard.router_configure:
        name: "{{ item.name }}"
        shards: "{{ item.shards }}"
        absent: "{{ item.absent }}"
      loop: "{{ _pgha_helpers.routers }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      failed_when: false
      register: _pgha_routed

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_routed.results }}"
      register: _pgha
