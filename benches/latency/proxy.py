"""A TCP proxy that holds back each request. It runs on Linux only.

Answers pass through the kernel by `splice`, so that the proxy takes little of the CPU that the readers need.
"""

import collections
import contextlib
import ctypes
import fcntl
import os
import select
import socket
import time

PIPE_BYTES = 1 << 18


class Link:
    """A client's connection, and the one to the server that stands behind it."""

    def __init__(self, client: socket.socket, server_address: tuple[str, int]) -> None:
        self.client = client
        self.server = socket.create_connection(server_address)
        for end in (self.client, self.server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            end.setblocking(False)
        self.pipe_out, self.pipe_in = os.pipe()
        with contextlib.suppress(PermissionError):
            fcntl.fcntl(self.pipe_in, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        self.piped = 0

    def receive_requests(self) -> bytes:
        data = b""
        with contextlib.suppress(BlockingIOError):
            while chunk := self.client.recv(1 << 16):
                data += chunk
            raise ConnectionResetError
        return data

    def pass_answers(self) -> int:
        """Moves bytes until either side would block, and returns how many."""
        passed = 0
        with contextlib.suppress(BlockingIOError):
            while True:
                self.piped = self.piped or os.splice(self.server.fileno(), self.pipe_in, PIPE_BYTES)
                if not self.piped:
                    raise ConnectionResetError
                sent = os.splice(self.pipe_out, self.client.fileno(), self.piped)
                self.piped -= sent
                passed += sent
        return passed

    def close(self) -> None:
        self.client.close()
        self.server.close()
        os.close(self.pipe_in)
        os.close(self.pipe_out)


def serve(
    listener: socket.socket,
    server_address: tuple[str, int],
    delay: float,
    requests: ctypes.c_int64,
    answer_bytes: ctypes.c_int64,
) -> None:
    """Runs until killed, and adds what it passes to the two counters."""
    poll = select.epoll()
    poll.register(listener, select.EPOLLIN)
    links: dict[int, Link] = {}
    held: collections.deque[tuple[float, Link, bytes]] = collections.deque()
    while True:
        for descriptor, events in poll.poll(max(held[0][0] - time.monotonic(), 0) if held else None):
            if descriptor == listener.fileno():
                link = Link(listener.accept()[0], server_address)
                for end in (link.client, link.server):
                    links[end.fileno()] = link
                    poll.register(end, select.EPOLLIN | select.EPOLLOUT | select.EPOLLET)
            elif descriptor in links:
                link = links[descriptor]
                try:
                    if descriptor == link.client.fileno() and events & select.EPOLLIN:
                        data = link.receive_requests()
                        held.append((time.monotonic() + delay, link, data))
                        requests.value += data.count(b" HTTP/1.1\r\n")
                    answer_bytes.value += link.pass_answers()
                except OSError:
                    del links[link.client.fileno()], links[link.server.fileno()]
                    link.close()
        while held and held[0][0] <= time.monotonic():
            _, link, data = held.popleft()
            with contextlib.suppress(OSError):
                link.server.sendall(data)
