---
- name: Start the containers
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Make a key
      ansible.builtin.command:
        cmd: >-
          ssh-keygen -q -t ed25519 -N '' -f /var/tmp/key
      changed_when: true

    - name: Make a certificate
      ansible.builtin.command:
        cmd: >-
          openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=orders -keyout /var/tmp/server.key -out
          /var/tmp/server.crt -addext subjectAltName=IP:10.78.0.11,IP:10.78.0.12,IP:10.78.0.13
      changed_when: true

    - name: Make a network with no way out
      ansible.builtin.command:
        cmd: >-
          docker network create --internal --subnet 10.78.0.0/24 pgha
      changed_when: true

    - name: Run systemd in each
      ansible.builtin.command:
        cmd: >-
          docker run --detach --name {{ item }} --hostname {{ item }} --network pgha --ip {{
          hostvars[item].ansible_host }} --cgroupns private --cap-add SYS_ADMIN --tmpfs /run --env
          container=docker --volume /var/tmp/key.pub:/key.pub:ro pgha-debian sh -c 'mount -t cgroup2 cgroup2
          /sys/fs/cgroup; exec /sbin/init'
      loop: "{{ groups.pgha }}"
      changed_when: true

    - name: Make a user who may use sudo
      ansible.builtin.command:
        cmd: >-
          docker exec {{ item }} sh -ec 'useradd --create-home ops; install -D -o ops /key.pub
          ~ops/.ssh/authorized_keys; echo "ops ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/ops'
      loop: "{{ groups.pgha }}"
      changed_when: true
