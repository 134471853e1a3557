---
pgha:
  hosts:
    db1: {ansible_host: 10.78.0.11, pgha_priority: 300}
    db2: {ansible_host: 10.78.0.12, pgha_priority: 200}
    db3: {ansible_host: 10.78.0.13}
  vars:
    ansible_user: ops
    ansible_become: true
    ansible_python_interpreter: /usr/bin/python3
    ansible_ssh_private_key_file: /var/tmp/key
    ansible_ssh_common_args: -o UserKnownHostsFile=/var/tmp/known_hosts -o StrictHostKeyChecking=accept-new
    pgha_shard: orders
    pgha_guard: true
    pgha_admin_password: admin
    pgha_replication_password: replication
    pgha_admin_networks: 10.78.0.1
    pgha_admin_tls: {sslmode: verify-full, sslrootcert: /var/tmp/server.crt}
    pgha_replication_tls: {sslmode: verify-full, sslrootcert: /etc/ssl/server.crt}
    pgha_settings: {ssl: true, ssl_cert_file: /etc/ssl/server.crt, ssl_key_file: /etc/ssl/server.key}
