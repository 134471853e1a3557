import time


def test_the_subscriber_has_every_row(host):
    def rows():
        return host.check_output("runuser -u postgres -- psql -XAtc 'SELECT id FROM items ORDER BY id'").split()

    deadline = time.monotonic() + 90
    while "3" not in rows() and time.monotonic() < deadline:
        time.sleep(0.2)
    assert rows() == ["1", "2", "3"]
