"""Calls at random times, whether or not the earlier ones have been answered.

h2load falls behind such a timetable, and a gRPC library costs more than the quickest server, so
this writes HTTP/2's frames itself. Latency counts from when a call was due, not from when it left.
"""

import socket
import struct
from collections import defaultdict
from contextlib import suppress
from time import perf_counter

import numpy as np

from ranvier_proto.inference.inference_pb2 import ModelInferResponse
from serving_load import SERVICE, WARM_UP_SECONDS, check, framed

DATA, HEADERS, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 4, 6, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
FIRST_WINDOW, LARGE_WINDOW = 65_535, 2**30
MAX_IN_FLIGHT = 1000
FRAME_HEAD = struct.Struct(">IBI")


def frame(kind, flags, stream, payload=b""):
    return FRAME_HEAD.pack(len(payload) << 8 | kind, flags, stream) + payload


def header_block(address):
    headers = {":method": "POST", ":scheme": "http", ":authority": address}
    headers |= {":path": f"/{SERVICE}/ModelInfer", "content-type": "application/grpc"}
    pairs = [*headers.items(), ("te", "trailers")]
    # The first call adds each to HPACK's table, from index 62 on, and the others refer to those.
    first = "".join(f"@{chr(len(name))}{name}{chr(len(text))}{text}" for name, text in pairs)
    return first.encode(), bytes(0x80 | index for index in reversed(range(62, 62 + len(pairs))))


class Connection:
    def __init__(self, peer):
        self._peer, self._unread, self.window = peer, b"", FIRST_WINDOW
        # By stream.
        self.replies, self.ended = defaultdict(bytes), {}
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0))
        peer.sendall(frame(WINDOW_UPDATE, 0, 0, LARGE_WINDOW.to_bytes(4)))

    def read(self):
        with suppress(BlockingIOError):
            received = self._peer.recv(2**16, socket.MSG_DONTWAIT)
            assert received, "the server closed the connection"
            content, now, start = self._unread + received, perf_counter(), 0
            while start + FRAME_HEAD.size <= len(content):
                head, flags, stream = FRAME_HEAD.unpack_from(content, start)
                if (end := start + FRAME_HEAD.size + (head >> 8)) > len(content):
                    break
                self._take(head & 255, flags, stream, content[start + FRAME_HEAD.size : end], now)
                start = end
            self._unread = content[start:]

    def _take(self, kind, flags, stream, payload, now):
        if kind == DATA:
            self.replies[stream] += payload
        elif kind == HEADERS and flags & END_STREAM:
            self.ended[stream] = now
        elif kind == WINDOW_UPDATE and not stream:
            self.window += int.from_bytes(payload)
        elif kind in (SETTINGS, PING) and not flags & ACK:
            self._peer.sendall(frame(kind, ACK, 0, payload if kind == PING else b""))


def latencies(address, request, expected, rate, seconds):
    """p50 and p99 in milliseconds, with every answer checked."""
    count = round(rate * (seconds + WARM_UP_SECONDS))
    gaps = np.random.default_rng(0).exponential(1 / rate, count)
    (block, later_block), message = header_block(address), framed(request)
    with socket.create_connection(tuple(address.split(":"))) as peer:
        connection, sent = Connection(peer), 0
        due = (perf_counter() + gaps.cumsum()).tolist()
        while len(connection.ended) < count:
            now, frames = perf_counter(), []
            assert now < due[-1] + 30, "the server has stopped answering"
            most = min(count, len(connection.ended) + MAX_IN_FLIGHT)
            while sent < most and due[sent] <= now and connection.window >= len(message):
                frames.append(frame(HEADERS, END_HEADERS, 2 * sent + 1, block))
                frames.append(frame(DATA, END_STREAM, 2 * sent + 1, message))
                block, sent = later_block, sent + 1
                connection.window -= len(message)
            if frames:
                peer.sendall(b"".join(frames))
            connection.read()
    streams = range(1, 2 * count, 2)
    for reply in {connection.replies[stream] for stream in streams}:
        check(ModelInferResponse.FromString(reply[5:]), expected)
    taken = np.array([connection.ended[stream] for stream in streams]) - due
    return np.percentile(1000 * taken[round(rate * WARM_UP_SECONDS) :], [50, 99])
