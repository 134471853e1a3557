"""Each fault is a context: it strikes on entry, and is lifted on exit. A server that it has ended may stay down."""

import contextlib


def _maybe_start(host, chance):
    """As a unit with Restart= would. Otherwise it is left to heal."""
    if chance.random() < 0.5:
        host.pg_ctl("start", "--no-wait", check=False)


@contextlib.contextmanager
def crash(host, chance):
    host.kill()
    yield
    _maybe_start(host, chance)


@contextlib.contextmanager
def hang(host, _chance):
    host.hang()
    yield
    with contextlib.suppress(AssertionError):  # A fence may have ended it.
        host.wake()


@contextlib.contextmanager
def black_hole(host, _chance):
    host.cut_from()
    yield
    host.heal()


@contextlib.contextmanager
def power_cut(host, chance):
    host.power_off()
    yield
    host.power_on()
    _maybe_start(host, chance)


@contextlib.contextmanager
def hung_disk(host, _chance):
    host.block_disk("")
    yield
    host.unblock_disk()


@contextlib.contextmanager
def full_disk(host, chance):
    filler = f"{host.data_dir}/filler"
    host.run("sh", "-c", f"fallocate -l $(df -B1 --output=avail {host.data_dir} | tail -1) {filler}", check=False)
    host.fill_disk()
    switch = ("-c", "SELECT pg_logical_emit_message(false, 'lab', ''), pg_switch_wal()")
    host.as_postgres("psql", "-X", *switch * 30, check=False)
    yield
    host.run("rm", filler)
    _maybe_start(host, chance)


ALL = (crash, hang, black_hole, power_cut, hung_disk, full_disk)
