"""Debian hosts that have no PostgreSQL, no proxy and no psycopg2, and a mirror of those packages."""

_PACKAGES = "postgresql-common postgresql-client-common postgresql-15 haproxy keepalived pgbouncer python3-psycopg2"


def strip(host):
    """All that dpkg writes to becomes this host's own first. That lasts until it is switched off."""
    host.run(
        "bash",
        "-ec",
        f"""
        umount /var/lib/postgresql /etc/postgresql /var/log/postgresql
        for path in usr var/cache var/log; do
            layer={host.root}/layers/$path; mkdir -p $layer/upper $layer/work
            mount -t overlay -o lowerdir=/$path,upperdir=$layer/upper,workdir=$layer/work overlay /$path
        done
        rm -rf /etc/postgresql /var/lib/postgresql /var/lib/apt/lists/* /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*
        rm -f /var/lib/dpkg/triggers/File /var/cache/apt/*.bin /usr/sbin/policy-rc.d
        echo 'deb [trusted=yes] file:/opt/pgha-lab/packages ./' >/etc/apt/sources.list
        echo 'Acquire::Retries "0";' >/etc/apt/apt.conf.d/lab
        DEBIAN_FRONTEND=noninteractive apt-get purge -qq {_PACKAGES}
        rm -rf /etc/postgresql-common /usr/lib/postgresql
        for unit in haproxy keepalived pgbouncer; do ln -s /lib/systemd/system/$unit.service /run/units/; done
        """,
    )
