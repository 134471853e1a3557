---
- name: Commit a row, and kill the primary
  hosts: db1
  gather_facts: false
  tasks:
    - name: Commit a row
      ansible.builtin.command:
        argv: [runuser, -u, postgres, --, psql, -c, "CREATE TABLE kept AS SELECT 42"]
      changed_when: true

    - name: Kill every server process
      ansible.builtin.command:
        argv: [pkill, -KILL, -u, postgres]
      changed_when: true

- name: Fail over
  ansible.builtin.import_playbook: pgha.shard.failover
