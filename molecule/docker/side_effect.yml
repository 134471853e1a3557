---
- name: Commit a row, and cut the primary's power
  hosts: db1
  gather_facts: false
  tasks:
    - name: Commit a row
      ansible.builtin.command:
        cmd: >-
          runuser -u postgres -- psql -c 'CREATE TABLE kept AS SELECT 42'
      changed_when: true

    - name: Kill its container
      ansible.builtin.command:
        cmd: >-
          docker kill db1
      delegate_to: localhost
      vars:
        ansible_become: false
      changed_when: true

- name: Fail over
  ansible.builtin.import_playbook: pgha.shard.failover

- name: Boot the old primary
  hosts: db1
  gather_facts: false
  tasks:
    - name: Start its container
      ansible.builtin.command:
        cmd: >-
          docker start db1
      delegate_to: localhost
      vars:
        ansible_become: false
      changed_when: true

    - name: Wait for SSH
      ansible.builtin.wait_for_connection:
        timeout: 60

    - name: See that it comes up read-only
      ansible.builtin.command:
        cmd: runuser -u postgres -- psql -XAtc 'SELECT pg_is_in_recovery()'
      register: answer
      until: answer.rc == 0
      retries: 30
      delay: 1
      failed_when: answer.stdout != "t"
      changed_when: false

- name: Rejoin it
  ansible.builtin.import_playbook: pgha.shard.rejoin

- name: Check the shard
  ansible.builtin.import_playbook: pgha.shard.status
