"""`pipe.py PORT NAME` joins stdin and stdout to one of the gateway's services.

It runs inside the sandbox, on a bare Python, so it imports only what is built in.
"""

import _socket
import os
import select
import sys


def main(port: str, name: str) -> None:
    gateway = _socket.socket()
    gateway.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    gateway.connect(("127.0.0.1", int(port)))
    gateway.sendall(f"CONNECT {name} HTTP/1.1\r\nHost: {name}\r\n\r\n".encode())
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        byte = gateway.recv(1)
        if not byte:
            sys.exit("the gateway hung up")
        head += byte
    sources = [0, gateway.fileno()]
    while True:
        if 0 in select.select(sources, [], [])[0]:
            if data := os.read(0, 2**16):
                gateway.sendall(data)
            else:
                sources.remove(0)
                gateway.shutdown(_socket.SHUT_WR)
        elif data := gateway.recv(2**16):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        else:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
