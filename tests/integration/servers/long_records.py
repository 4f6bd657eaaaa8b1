"""A TLS proxy before PostgreSQL that, unlike the server, ends a long answer with a record of 16 KB."""

import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from select import select

from servers.database import Server
from servers.process import HOST

RECORD_BYTES = 16 * 1024
SSL_REQUEST_BYTES = 8
READY_FOR_QUERY = b"Z\0\0\0\5"


def whole_answer(server: socket.socket) -> bytes:
    """Up to where the server waits for its client: in signing in, or for the next query."""
    answer = b""
    while piece := server.recv(1 << 20):
        answer += piece
        if answer.startswith(b"R") or answer[-6:-1] == READY_FOR_QUERY:
            break
    return answer


@contextmanager
def long_records(postgres: Server) -> Iterator[int]:
    """Gives its port."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(postgres.certificate, postgres.key)

    class Connection(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(SSL_REQUEST_BYTES)
            self.request.sendall(b"S")
            with (
                context.wrap_socket(self.request, server_side=True) as client,
                socket.create_connection((HOST, postgres.port)) as server,
                suppress(OSError),
            ):
                while True:
                    asks = client in select([client, server], [], [])[0]
                    if not (data := client.recv(RECORD_BYTES) if asks else whole_answer(server)):
                        return
                    for part in filter(None, (data[:-RECORD_BYTES], data[-RECORD_BYTES:])):
                        (server if asks else client).sendall(part)

    with socketserver.ThreadingTCPServer((HOST, 0), Connection) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()
