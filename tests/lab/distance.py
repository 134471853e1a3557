"""A second network, behind a link that holds every packet back."""

import collections
import fcntl
import multiprocessing
import os
import select
import struct
import time

from .network import run

_TUNSETIFF, _TAP_WITHOUT_HEADER = 0x400454CA, 0x1002


class FarNetwork:
    """The controller and the tests are on the near side."""

    def __init__(self, lab, round_trip):
        ends = [_tap(name) for name in ("nearend", "farend")]
        links = "link add far type bridge\nlink set far up\n"
        links += "link set nearend txqlen 9000 master lab up\nlink set farend txqlen 9000 master far up\n"
        run("ip", "-batch", "-", input=links)
        self._process = multiprocessing.get_context("fork").Process(
            target=_carry, args=(ends, round_trip / 2), daemon=True
        )
        self._process.start()
        for end in ends:
            os.close(end)
        lab.cleanup.callback(self._close)

    def attach(self, machine):
        machine.bridge = "far"
        run("ip", "link", "set", machine.link, "master", "far")

    def _close(self):
        self._process.kill()
        self._process.join()
        run("ip", "link", "delete", "far")


def _tap(name):
    descriptor = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(descriptor, _TUNSETIFF, struct.pack("16sH", name.encode(), _TAP_WITHOUT_HEADER))
    return descriptor


def _carry(ends, delay):
    under_way, other = collections.deque(), dict(zip(ends, reversed(ends)))
    while True:
        pause = max(0, under_way[0][0] - time.monotonic()) if under_way else None
        for end in select.select(ends, [], [], pause)[0]:
            under_way.append((time.monotonic() + delay, other[end], os.read(end, 65536)))
        while under_way and under_way[0][0] <= time.monotonic():
            os.write(*under_way.popleft()[1:])
