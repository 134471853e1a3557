"""A server that is nobody's, asks for passwords, and notes what it is told."""

import contextlib
import ctypes
import socket
import ssl
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

from .network import run

_CLONE_NEWNET = 0x40000000
_TLS_REQUEST = struct.pack("!HH", 1234, 5679)


def _request(code, more=b""):
    return b"R" + struct.pack("!II", 8 + len(more), code) + more


CLEAR, MD5, TRUST = _request(3), _request(5, b"salt"), _request(0) + b"Z\0\0\0\5I"
SCRAM = _request(10, b"SCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0\0")
PLAIN_SCRAM = _request(10, b"SCRAM-SHA-256\0\0")
_FIELDS = b"SFATAL\0C28000\0Mnot this way\0\0"
REJECT = b"E" + struct.pack("!I", 4 + len(_FIELDS)) + _FIELDS


def make_certificate(directory):
    key, certificate = directory / "stranger.key", directory / "stranger.crt"
    request = ("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes")
    run("openssl", *request, "-subj", "/CN=stranger", "-keyout", key, "-out", certificate)
    return certificate, key


class Stranger:
    """`plain` and `tls` are what it says, a turn each, on such a connection. With no `tls` it has no TLS."""

    def __init__(self, lab, machine, plain=(CLEAR,), tls=()):
        self.visitors, self.secrets = [], []
        self.plain, self.tls = plain, tls
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(*make_certificate(lab.root))
        with ThreadPoolExecutor(1) as elsewhere:
            self._listener = elsewhere.submit(_listen_on, machine).result()
        lab.cleanup.callback(self.close)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def has_met(self, **parameters):
        return any(parameters.items() <= visitor.items() for visitor in list(self.visitors))

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, client):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.enter_context(client)
            turns, startup = self.plain, client.recv(4096)
            if startup[4:] == _TLS_REQUEST:
                client.sendall(b"S" if self.tls else b"N")
                if self.tls:
                    turns, client = self.tls, stack.enter_context(self._context.wrap_socket(client, server_side=True))
                startup = client.recv(4096)
            words = startup[8:].decode().split("\0")
            visitor = dict(zip(words[::2], words[1::2]))
            try:
                for turn in turns:
                    client.sendall(turn)
                    answer = client.recv(4096)
                    if answer.startswith(b"p") and b"SCRAM-SHA-256" not in answer:
                        self.secrets.append((visitor.get("user"), visitor.get("application_name"), answer[5:-1]))
            finally:
                self.visitors.append(visitor)


def _listen_on(machine):
    """Moves the calling thread into that machine's network."""
    with open(f"/proc/{machine.init}/ns/net") as namespace:
        assert not ctypes.CDLL(None).setns(namespace.fileno(), _CLONE_NEWNET)
    return socket.create_server((machine.address, 5432))
