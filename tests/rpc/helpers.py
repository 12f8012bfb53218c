"""Builds raw messages for the decoder."""

import msgspec


def frame_message(header, body=b""):
    packed = msgspec.msgpack.encode(header)
    return len(packed).to_bytes(4, "big") + packed + body
