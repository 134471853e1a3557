---
# A host that is dead neither holds the run up for long nor fails it.
- name: Fence on disk
  run_once: true
  block:
    - name: Fence the members in teardown that do not answer
      pgha.shard.member_fence:
        name: "{{ item.name }}"
        record: "{{ item.record }}"
      loop: "{{ _pgha.errands | selectattr('record', 'defined') }}"
      loop_control:
        label: "{{ item.name }}"
      delegate_to: "{{ item.name }}"
      vars:
        ansible_ssh_timeout: 5
      failed_when: false
      register: _pgha_fenced

    - name: Note how the hosts fared
      pgha.shard.host_outcomes:
        shards: "{{ _pgha.shards }}"
        loops:
          - "{{ _pgha_fenced.results }}"
        essential: false
      register: _pgha
