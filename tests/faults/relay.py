"""Stands in front of a scripted model, and spoils one reply."""

import json
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def cut(events, chance):
    whole = b"".join(events)
    return [whole[: chance.randrange(len(whole))]]


def cut_between_events(events, chance):
    return events[: chance.randrange(len(events))]


def inserting(extra):
    def spoil(events, chance):
        at = chance.randrange(len(events))
        return [*events[:at], extra, *events[at:]]

    return spoil


def dropped(events, chance):
    at = chance.randrange(len(events))
    return events[:at] + events[at + 1 :]


def doubled(events, chance):
    return inserting(chance.choice(events))(events, chance)


def replayed(events, chance):
    return events[:-2] + events[1:]


def shuffled(events, chance):
    return chance.sample(events, len(events))


def mistyped(events, chance):
    at = chance.randrange(len(events))
    name, _, text = events[at].partition(b"data: ")
    holder = data = json.loads(text)
    key = chance.choice(list(holder))
    while isinstance(holder[key], dict) and holder[key] and chance.random() < 0.8:
        holder = holder[key]
        key = chance.choice(list(holder))
    holder[key] = chance.choice([None, -1, 1e30, "x", [], {}, [{}], True])
    return [*events[:at], name + b"data: " + json.dumps(data).encode() + b"\n\n", *events[at + 1 :]]


_OVERLOADED = b'{"type": "error", "error": {"type": "overloaded_error", "message": "Busy."}}'

CUTS = [cut, cut_between_events]
MALFORMATIONS = [
    mistyped,
    replayed,
    inserting(b"event: content_block_delta\ndata: {not json\n\n"),
    doubled,
    mistyped,
    dropped,
    shuffled,
    inserting(b'event: novel\ndata: {"type": "novel"}\n\n'),
    mistyped,
    inserting(b"event: error\ndata: " + _OVERLOADED + b"\n\n"),
    inserting(b"\xff\xfe\x00\x1b[2J\n\n"),
]


@contextmanager
def relay(url, spoil, chance, *, spare, meanwhile=None):
    """Yields its address. `spare` replies pass whole, and the next is spoilt.

    `meanwhile` is called once that one has been sent, while the rest of it seems still to come.
    """
    passed = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            upstream = HTTPConnection(url.removeprefix("http://"))
            upstream.request(
                "POST", self.path, self.rfile.read(int(self.headers["Content-Length"]))
            )
            response = upstream.getresponse()
            body, kind = response.read(), response.getheader("Content-Type")
            length = len(body)
            passed.append(kind)
            is_spoilt = len(passed) == spare + 1 and kind == "text/event-stream"
            if is_spoilt:
                events = [event + b"\n\n" for event in body.split(b"\n\n")[:-1]]
                body = b"".join(spoil(events, chance))
                # A connection can break off, or a proxy can end the reply as if it were whole.
                breaks_off = meanwhile or (spoil in CUTS and chance.random() < 0.5)
                length = length if breaks_off else len(body)
            with suppress(ConnectionError):
                self.send_response(response.status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", length)
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(body)
            if is_spoilt and meanwhile:
                meanwhile()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
    assert len(passed) > spare, "no reply was spoilt"
