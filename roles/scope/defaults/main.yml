---
pgha_hosts: pgha
pgha_control_host: localhost
pgha_timeout_seconds: 120

# Pipelining keeps passwords out of temporary files on the hosts.
ansible_pipelining: true
# The collection opens SSH masters with keepalives. One that was opened without hangs for ever on a dead host.
ansible_control_path: "%(directory)s/pgha-%%C"
