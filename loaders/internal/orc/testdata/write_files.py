"""Writes one seeded table as ORC in many ways, and prints the rows of each field as JSON.

Usage: write_files.py DIR
"""

import json
import random
import struct
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.orc

ROWS = 10_000
rng = random.Random(1)


def signed(bits: int) -> int:
    return rng.getrandbits(bits) - (1 << bits - 1)


def sometimes(make: Callable[[], object]) -> object:
    return None if rng.random() < 0.1 else make()


def word() -> str:
    return "né" * rng.randrange(3) + "x" * rng.randrange(30)


def pair() -> dict[str, object]:
    return {"id": sometimes(lambda: signed(20)), "name": sometimes(word)}


def several(make: Callable[[], object]) -> list[object]:
    return [sometimes(make) for _ in range(rng.randrange(4))]


def make_table() -> pa.Table:
    pair_type = pa.struct([("id", pa.int32()), ("name", pa.string())])
    makers: dict[str, tuple[pa.DataType, Callable[[], object]]] = {
        "bool": (pa.bool_(), lambda: rng.random() < 0.5),
        "int8": (pa.int8(), lambda: signed(8)),
        "int16": (pa.int16(), lambda: signed(16)),
        "int32": (pa.int32(), lambda: signed(32)),
        "int64": (pa.int64(), lambda: signed(64)),
        "outliers": (pa.int64(), lambda: signed(40 if rng.random() < 0.02 else 6)),
        "float": (pa.float32(), rng.random),
        "double": (pa.float64(), rng.random),
        "string": (pa.string(), word),
        "binary": (pa.binary(), lambda: rng.randbytes(rng.randrange(9))),
        "narrow": (pa.decimal128(18, 4), lambda: Decimal(f"{signed(60)}e-4")),
        "wide": (pa.decimal128(38, 9), lambda: Decimal(f"{signed(127)}e-9")),
        "date": (pa.date32(), lambda: signed(20)),
        "timestamp": (pa.timestamp("ns"), lambda: signed(62)),
        "instant": (pa.timestamp("ms", "Asia/Shanghai"), lambda: signed(42)),
        "struct": (pa.struct([("inner", pair_type)]), lambda: {"inner": sometimes(pair)}),
        "words": (pa.list_(pa.string()), lambda: several(word)),
        "pairs": (pa.list_(pair_type), lambda: several(pair)),
        "map": (pa.map_(pa.string(), pa.int32()), lambda: [("key", 1)]),
    }
    columns = {name: pa.array([sometimes(make) for _ in range(ROWS)], kind) for name, (kind, make) in makers.items()}
    return pa.table({**columns, "dense": range(ROWS), "empty": pa.nulls(ROWS, pa.string())})


def text_of(values: pa.Array) -> list[str]:
    """Gives words and unscaled decimals in digits, floats by their bits and bytes in hex."""
    kind = values.type
    convert: Callable[[Any], object] = int
    if pa.types.is_timestamp(kind):
        values, convert = values.cast(pa.int64()), lambda nanos: nanos // 1000
    elif pa.types.is_date(kind):
        values = values.cast(pa.int32())
    elif pa.types.is_floating(kind):
        values, convert = values.cast(pa.float64()), lambda x: struct.unpack("q", struct.pack("d", x))[0]
    elif pa.types.is_decimal(kind):
        values = values.view(pa.decimal128(kind.precision, 0))
    elif kind in (pa.string(), pa.binary()):
        values, convert = values.cast(pa.binary()), bytes.hex
    return ["NULL" if value is None else str(convert(value)) for value in values.to_pylist()]


def fields(name: str, values: pa.Array) -> Iterator[tuple[str, list[str]]]:
    if pa.types.is_struct(values.type):
        for member, array in zip(values.type, values.flatten(), strict=True):
            yield from fields(f"{name}.{member.name}", array)
    elif pa.types.is_list(values.type):
        lengths = values.value_lengths().to_pylist()
        for path, text in fields(name, values.flatten()):
            rest = iter(text)
            yield path, ["NULL" if n is None else f"[{' '.join(next(rest) for _ in range(n))}]" for n in lengths]
    elif not pa.types.is_map(values.type):
        yield name, text_of(values)


def main() -> None:
    table = make_table()
    paths = []
    for version in ("0.11", "0.12"):
        for i, codec in enumerate(("uncompressed", "zlib", "snappy", "lz4", "zstd")):
            paths.append(Path(sys.argv[1], f"{version}-{codec}.orc"))
            pyarrow.orc.write_table(
                table,
                paths[-1],
                file_version=version,
                compression=codec,
                compression_strategy=("speed", "compression")[i // 2 % 2],
                dictionary_key_size_threshold=i % 2,
                batch_size=6_000,
                stripe_size=1,
            )
    back = pyarrow.orc.read_table(paths[0])
    rows = {path: text for name in back.column_names for path, text in fields(name, back[name].combine_chunks())}
    json.dump(rows, sys.stdout)


if __name__ == "__main__":
    main()
