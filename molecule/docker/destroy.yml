---
- name: Remove the containers
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove them
      ansible.builtin.command:
        cmd: >-
          docker rm --force {{ groups.pgha | join(' ') }}
      changed_when: true
