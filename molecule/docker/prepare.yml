---
- name: Prepare the hosts as the manual says
  hosts: pgha
  gather_facts: false
  tasks:
    - name: Wait for SSH
      ansible.builtin.wait_for_connection:
        timeout: 60

    - name: Drop the package's cluster
      ansible.builtin.command:
        cmd: >-
          pg_dropcluster --stop 15 main
      changed_when: true

    - name: Install the certificate
      ansible.builtin.copy:
        src: /var/tmp/{{ item }}
        dest: /etc/ssl/{{ item }}
        owner: postgres
        mode: "0600"
      loop: [server.crt, server.key]
