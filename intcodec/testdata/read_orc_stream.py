"""Usage: read_orc_stream.py FILE VERSION COUNT

Wraps FILE, a signed RLE stream of that version, in the least ORC file that can
hold it, and writes the values that Apache ORC reads there as 64-bit integers.
"""
import io
import sys

import pyarrow.orc


def varint(n):
    return bytes([n]) if n < 0x80 else bytes([n & 0x7F | 0x80]) + varint(n >> 7)


def message(*fields):
    """Protocol Buffers, from pairs of a field number and an integer or bytes."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


DATA, DIRECT, DIRECT_V2, LONG, STRUCT = 1, 0, 2, 4, 12

with open(sys.argv[1], "rb") as f:
    stream = f.read()
encoding, count = {"1": DIRECT, "2": DIRECT_V2}[sys.argv[2]], int(sys.argv[3])

stripe_footer = message(
    (1, message((1, DATA), (2, 1), (3, len(stream)))),
    (2, message((1, DIRECT))),
    (2, message((1, encoding))),
)
body = b"ORC" + stream + stripe_footer
footer = message(
    (1, 3),
    (2, len(body)),
    (3, message((1, 3), (2, 0), (3, len(stream)), (4, len(stripe_footer)), (5, count))),
    (4, message((1, STRUCT), (2, b"\x01"), (3, b"v"))),
    (4, message((1, LONG))),
    (6, count),
)
postscript = message((1, len(footer)), (2, 0), (4, b"\x00\x0c"), (8000, b"ORC"))
table = pyarrow.orc.read_table(io.BytesIO(body + footer + postscript + bytes([len(postscript)])))
sys.stdout.buffer.write(table["v"].to_numpy().astype("<i8").tobytes())
