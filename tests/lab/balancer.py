"""HAProxy, configured as Patroni's users do, and the checks that it makes."""

import contextlib
import http.client

from .clients import READ_PORT, WRITE_PORT

CHECK_PORT = 8008
_SECTION = """
listen {name}
    bind *:{port}
    option httpchk OPTIONS /{name}
    http-check expect status 200
    default-server inter 1s fall 3 rise 2 on-marked-down shutdown-sessions
"""


def start_balancer(lab, hosts):
    machine = lab.add_machine("balancer")
    del lab.other_hosts[machine.name]
    servers = "".join(f"    server {host.name} {host.address}:5432 check port {CHECK_PORT}\n" for host in hosts)
    text = "defaults\n    mode tcp\n    timeout connect 4s\n    timeout client 30m\n    timeout server 30m\n"
    for name, port in (("primary", WRITE_PORT), ("replica", READ_PORT)):
        text += _SECTION.format(name=name, port=port) + servers
    machine.path("/run/haproxy.cfg").write_text(text)
    machine.run("sh", "-c", "haproxy -D -f /run/haproxy.cfg </dev/null >/dev/null 2>&1")
    return machine


def check(host, path, method="GET"):
    """The status, or None."""
    with (
        contextlib.suppress(OSError),
        contextlib.closing(http.client.HTTPConnection(host.address, CHECK_PORT, 10)) as web,
    ):
        web.request(method, path)
        return web.getresponse().status
    return None


def passing(hosts, path):
    return [host for host in hosts if check(host, path) == 200]
