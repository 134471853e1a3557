"""repmgrd with its timers as short as they go, under ANY 1."""

from lab.database import DATA_DIR, bin_dir
from lab.network import run, until

from .peer import HOME, Peer, as_postgres, configure, quorum_size, spawn, write
from .trial import HUNG_DISK, PAIR, RETURN, VERSION

_BIN = bin_dir(VERSION)
_CONFIG = f"{HOME}/repmgr.conf"
_REPMGR = (f"{_BIN}/repmgr", "-f", _CONFIG)
# libpq 15 reads a connect_timeout of 1 as 2.
_TIMEOUTS = "connect_timeout=1 tcp_user_timeout=1000 keepalives_idle=1 keepalives_interval=1 keepalives_count=1"


class Repmgrd(Peer):
    name, title = "repmgrd", "repmgrd, tuned"
    agent = f"{_BIN}/repmgrd"
    cap_seconds = 30
    hopeless = (HUNG_DISK, PAIR, RETURN)

    @staticmethod
    def versions():
        return {"repmgr": run(_BIN / "repmgr", "--version").split()[1]}

    def build(self):
        primary, *replicas = hosts = self.stopped_hosts()
        names = ", ".join(host.name for host in hosts)
        for number, host in enumerate(hosts, 1):
            configure(
                host,
                shared_preload_libraries="repmgr",
                synchronous_standby_names=f"ANY 1 ({names})",
                wal_keep_size="128MB",
            )
            if host is not primary:
                configure(host, primary_conninfo=f"{_conninfo(primary)} application_name={host.name}")
            write(host, _CONFIG, _config(host, number))
            self._allow_ssh(host)
            host.start()
        until(lambda: quorum_size(primary) == len(replicas), "the replicas to stream")
        primary.run(*as_postgres(*_REPMGR, "primary", "register"))
        for replica in replicas:
            replica.catch_up_with(primary)
            replica.run(*as_postgres(*_REPMGR, "standby", "register"))
        for host in hosts:
            if host is not primary:
                host.catch_up_with(primary)
            self._start_agent(host)
        started = "SELECT count(DISTINCT node_id) FROM repmgr.events WHERE event = 'repmgrd_start' AND successful"
        until(lambda: primary.value(started) == len(hosts), "repmgrd to start")
        seen = "SELECT repmgr.get_upstream_last_seen() BETWEEN 0 AND 1"
        until(lambda: all(replica.value(seen) for replica in replicas), "repmgrd to monitor the primary")
        return hosts

    def switch_over(self, primary, candidate):
        candidate.run(*as_postgres(*_REPMGR, "standby", "switchover", "--siblings-follow"), input="", timeout=120)

    def start_at_boot(self, host):
        host.start()
        self._start_agent(host)

    def _start_agent(self, host):
        spawn(host, "/var/log/postgresql/repmgrd.log", *as_postgres(self.agent, "-f", _CONFIG, "--daemonize=false"))

    def _allow_ssh(self, host):
        """A switchover logs in to the other members as postgres."""
        write(host, f"{HOME}/key", (self.lab.keys / "user").read_text())
        # Without PAM, sshd refuses keys for an account that was never given a password, as Debian's postgres was not.
        # So this lab host gets a shadow file of its own, in its own mounts.
        write(host, "/run/shadow", "root:*:::::::\npostgres:*:::::::\n")
        host.run("mount", "--bind", "/run/shadow", "/etc/shadow")


def _conninfo(host):
    return f"host={host.address} user=postgres dbname=postgres {_TIMEOUTS}"


def _config(host, number):
    repmgr = " ".join(_REPMGR)
    settings = {
        "node_id": number,
        "node_name": host.name,
        "conninfo": _conninfo(host),
        "data_directory": DATA_DIR,
        "pg_bindir": _BIN,
        "repmgr_bindir": _BIN,
        "pg_ctl_options": "-l /var/log/postgresql/lab.log",
        "ssh_options": f"-q -i {HOME}/key -o UserKnownHostsFile=/run/keys/known_hosts -o BatchMode=yes",
        "failover": "automatic",
        "promote_command": f"{repmgr} standby promote",
        "follow_command": f"{repmgr} standby follow --upstream-node-id=%n",
        "monitor_interval_secs": 1,
        "reconnect_attempts": 1,
        "reconnect_interval": 1,
        "async_query_timeout": 1,
        "promote_check_interval": 1,
    }
    return "".join(f"{name} = '{value}'\n" for name, value in settings.items())
