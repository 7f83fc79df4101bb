"""A table with every type, its extreme values and NULLs, and the means to run jobs on it."""

import random
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal
from math import inf, nan
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

DIR = Path(sys.argv[1])
TIMES = [datetime.fromisoformat(t) for t in ("1969-12-31 23:59:59.999", "1970-01-01", "2026-03-01 08:09:10.120")]
TEXTS = ["", " ", "a", "A", "NULL", "北京", 'say "a", b', "a\r\nb\\", "\0\x1b", "z" * 100, "é" * 50, "\U0010ffff" * 20]

# name: type, values
POOLS = {
    "flag": (pa.bool_(), [False, True]),
    **{f"i{n}": (pa.type_for_alias(f"int{n}"), [-(2 ** (n - 1)), -1, 0, 7, 2 ** (n - 1) - 1]) for n in (8, 16, 32, 64)},
    **{f"u{n}": (pa.type_for_alias(f"uint{n}"), [0, 7, 2 ** (n - 1), 2**n - 1]) for n in (8, 16, 32, 64)},
    "f32": (pa.float32(), [-2.5, 0.0, 0.125, 1024.0]),
    "f64": (pa.float64(), [-inf, -0.0, 0.0, 0.1, 5e-324, 1e300, inf, nan]),
    "cents": (pa.decimal128(9, 2), [Decimal(d) for d in ("-9999999.99", "-0.05", "0.00", "1.50")]),
    "d18": (pa.decimal128(18, 0), [Decimal(d) for d in (1 - 10**18, 0, 10**18 - 1)]),
    "d38": (pa.decimal128(38, 4), [Decimal(d) for d in ("-" + "9" * 28 + ".0001", "-0.0001", "0.0000", "1" * 28 + ".5000")]),
    "day": (pa.date32(), [date(1, 1, 1), date(1969, 12, 31), date(2024, 2, 29), date(9999, 12, 31)]),
    "millis": (pa.timestamp("ms"), TIMES),
    "micros": (pa.timestamp("us"), [*TIMES, datetime.fromisoformat("9999-12-31 23:59:59.999999")]),
    "instant": (pa.timestamp("us", "UTC"), TIMES),
    "text": (pa.string(), TEXTS),
    "bytes": (pa.binary(), [b"", b"\0", b"a", b"\xff" * 70]),
    "void": (pa.int32(), [None]),
}

db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
db.execute("SET TimeZone = 'UTC'")
rng = random.Random(1)


def draw(kind, values, rows):
    """Picks from values, with one NULL in ten."""
    return pa.array(values, kind).take(pa.array([rng.randrange(len(values)) if rng.random() < 0.9 else None for _ in range(rows)]))


def every_type(rows):
    return pa.table({name: draw(kind, values, rows) for name, (kind, values) in POOLS.items()})


def write_input(table):
    """Stores thirds of the table in different ways, and makes them DuckDB's table "input"."""
    delta = {f.name: "DELTA_BINARY_PACKED" for f in table.schema if pa.types.is_integer(f.type)}
    (DIR / "input").mkdir()
    third = -(-table.num_rows // 3)
    for i, options in enumerate([
        {},
        {"use_dictionary": False, "data_page_version": "2.0", "compression": "zstd", "data_page_size": 4096},
        {"use_dictionary": False, "column_encoding": delta, "compression": "gzip", "row_group_size": 1000},
    ]):
        pq.write_table(table.slice(i * third, third), DIR / "input" / f"{i}.parquet", **options)
    db.register("written", table)
    db.execute("CREATE TABLE input AS FROM written")


def build(source, output, columns=()):
    flags = ["--columns", ", ".join(columns)] if columns else []
    subprocess.run(["doris-etl", "build", DIR / source, "-o", DIR / output, "--json", *flags], check=True, stdout=subprocess.DEVNULL)
    return str(DIR / output)


def same_rows(ours, theirs):
    """Compares two queries in DuckDB, for which NULL equals NULL and NaN equals NaN."""
    for a, b in (ours, theirs), (theirs, ours):
        extra = db.sql(f"({a}) EXCEPT ALL ({b}) LIMIT 2").to_arrow_table()
        assert extra.num_rows == 0, f"{a} has rows that the other lacks: {extra.to_pylist()}"
