---
- name: Leave the subscriber a row behind, and kill the primary
  hosts: db1
  gather_facts: false
  tasks:
    - name: Insert row 1
      ansible.builtin.command: runuser -u postgres -- psql -c "INSERT INTO items VALUES (1)"
      changed_when: true

    - name: Wait until the subscriber has it
      ansible.builtin.command: runuser -u postgres -- psql -XAtc "TABLE items"
      delegate_to: db3
      register: rows
      until: rows.stdout == "1"
      retries: 60
      delay: 1
      changed_when: false

    - name: Stop the subscription
      ansible.builtin.command: runuser -u postgres -- psql -c "ALTER SUBSCRIPTION sub DISABLE"
      delegate_to: db3
      changed_when: true

    - name: Insert row 2
      ansible.builtin.command: runuser -u postgres -- psql -c "INSERT INTO items VALUES (2)"
      changed_when: true

    - name: Wait until the replica has it
      ansible.builtin.command: runuser -u postgres -- psql -XAtc "SELECT max(id) FROM items"
      delegate_to: db2
      register: rows
      until: rows.stdout == "2"
      retries: 60
      delay: 1
      changed_when: false

    - name: Kill every server process
      ansible.builtin.command: pkill -KILL -u postgres
      changed_when: true

- name: Make the replica promotable
  hosts: db2
  gather_facts: false
  tasks:
    - name: Set the variable
      ansible.builtin.set_fact:
        pgha_promotable: true

- name: Fail over
  ansible.builtin.import_playbook: pgha.shard.failover

- name: Write again, and start the subscription
  hosts: db2
  gather_facts: false
  tasks:
    - name: Insert row 3
      ansible.builtin.command: runuser -u postgres -- psql -c "INSERT INTO items VALUES (3)"
      changed_when: true

    - name: Start the subscription
      ansible.builtin.command: runuser -u postgres -- psql -c "ALTER SUBSCRIPTION sub ENABLE"
      delegate_to: db3
      changed_when: true
