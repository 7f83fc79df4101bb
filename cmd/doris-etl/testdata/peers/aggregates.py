"""Compares every aggregate, over every type of key and value, with DuckDB and pyroaring."""

import struct
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
from pyroaring import BitMap
from sample import POOLS, build, db, draw, every_type, rng, same_rows, write_input

ROWS = 15_000
MASK = 2**64 - 1
# Dense ids fill bitsets, runs fill run containers, and sparse ones make many 64-bit buckets.
IDS = {
    "dense": (pa.int32(), range(65_536)),
    "runs": (pa.int64(), range(2**32 - 300, 2**32 + 300)),
    "sparse": (pa.uint64(), [rng.getrandbits(64) for _ in range(300)]),
    "digits": (pa.string(), [str(rng.getrandbits(40)) for _ in range(100)]),
}
UNSIGNED = [*IDS, "u8", "u16", "u32", "u64", "void"]
SIGNED = ["i8", "i16", "i32", "i64"]
SUMMED = ["i8", "i16", "i32", "u8", "u16", "u32", "runs", "f32", "cents", "d18", "d38", "void"]
# The bytes that Doris hashes for a value of each column.
AS_TEXT = {c: f"encode({c}::VARCHAR)" for c in [*POOLS, *IDS] if c not in ("f32", "f64")} | {
    "flag": "encode(flag::INT::VARCHAR)",
    "millis": "encode(strftime(millis, '%Y-%m-%d %H:%M:%S.%g'))",
    "micros": "encode(strftime(micros, '%Y-%m-%d %H:%M:%S.%f'))",
    "instant": "encode(strftime(instant, '%Y-%m-%d %H:%M:%S.%f'))",
    "bytes": "bytes",
}


def members(value):
    """Takes off Doris's framing, and has CRoaring read the rest."""
    flag, body = value[0], value[1:]
    if flag in (0, 1, 3):
        return [int.from_bytes(body, "little")] if flag else []
    if flag == 2:
        return list(BitMap.deserialize(body))
    body, ids = body[1 + (body[0] > 127) :], []  # past the number of buckets
    while body:
        lows = BitMap.deserialize(body[4:])
        ids += [int.from_bytes(body[:4], "little") << 32 | low for low in lows]
        body = body[4 + len(lows.serialize()) :]
    return ids


@cache
def murmur64a(data):
    m, whole = 0xC6A4A7935BD1E995, len(data) // 8 * 8
    h = 0xADC83B19 ^ len(data) * m & MASK
    for (k,) in struct.iter_unpack("<Q", data[:whole]):
        k = k * m & MASK
        h = (h ^ (k ^ k >> 47) * m) * m & MASK
    if data[whole:]:
        h = (h ^ int.from_bytes(data[whole:], "little")) * m & MASK
    h = (h ^ h >> 47) * m & MASK
    return h ^ h >> 47


def hll(texts):
    hashes = sorted(map(murmur64a, texts))
    if len(hashes) <= 160:
        return struct.pack(f"<BB{len(hashes)}Q", 1, len(hashes), *hashes) if hashes else b"\0"
    registers = bytearray(16384)
    for h in hashes:
        rest = h >> 14 | 1 << 50
        registers[h % 16384] = max(registers[h % 16384], (rest & -rest).bit_length())
    used = [struct.pack("<HB", i, rank) for i, rank in enumerate(registers) if rank]
    return struct.pack("<BI", 2, len(used)) + b"".join(used) if len(used) <= 4096 else b"\3" + registers


def check(keys, aggregates, source="input", sql_source="input"):
    """aggregates maps our expressions to DuckDB's."""
    ours = build(source, "out.parquet", [*keys, *(f"c{i}={a}" for i, a in enumerate(aggregates))])
    same_rows(f"FROM '{ours}'", f"SELECT {', '.join([*keys, *aggregates.values()])} FROM {sql_source} GROUP BY ALL")


def check_counts():
    few = {"count(*)": "count(*)", "bitmap_count(to_bitmap(dense))": "count(DISTINCT dense)", "max(text)": "max(text)"}
    for keys in [*([c] for c in [*POOLS, *IDS]), ["day", "text", "dense"], list(POOLS)]:
        check(keys, few)
    every = {f"{f}({c})": f"{f}({c})" for f in ("count", "min", "max") for c in POOLS}
    every |= {f"sum({c})": f"sum({c})" for c in SUMMED}
    every |= {f"bitmap_count({f}({c}))": f"count(DISTINCT {c})" for f in ("bitmap_hash", "bitmap_hash64") for c in AS_TEXT}
    every |= {f"hll_cardinality(hll_hash({c}))": f"count(DISTINCT {c})" for c in POOLS if c in AS_TEXT}
    for keys in [], ["day", "flag"], ["runs"]:
        check(keys, every)


def check_sketches(key):
    def distinct(value):
        return dict(db.sql(f"SELECT {key}, list(DISTINCT {value}) FILTER ({value} IS NOT NULL) FROM input GROUP BY 1").fetchall())

    wanted = {f"to_bitmap({c})": (members, lambda ids: sorted(map(int, ids)), distinct(c)) for c in UNSIGNED}
    wanted |= {f"bitmap_agg({c})": (members, lambda ids: sorted(i & MASK for i in ids), distinct(c)) for c in SIGNED}
    wanted |= {f"hll_hash({c})": (bytes, hll, distinct(text)) for c, text in AS_TEXT.items()}
    ours = pq.ParquetFile(build("input", "out.parquet", [key, *(f"`{a}`={a}" for a in wanted)])).read().to_pylist()
    for aggregate, (read, expect, values) in wanted.items():
        got = {row[key]: read(row[aggregate]) for row in ours}
        assert got == {k: expect(v or []) for k, v in values.items()}, f"{aggregate} by {key} differs"


def check_merges():
    build("input", "days.parquet", ["day", "i8", "users=to_bitmap(runs)", "uv=hll_hash(digits)", "text=bitmap_to_base64(to_bitmap(dense))"])
    days_of_user = "(SELECT *, count(DISTINCT (day, 0)) OVER (PARTITION BY i8, runs) AS days FROM input)"
    check(["i8"], {
        "bitmap_count(bitmap_union(users))": "count(DISTINCT runs)",
        "bitmap_count(bitmap_intersect(users))": "count(DISTINCT runs) FILTER (days = 5)",
        "bitmap_count(bitmap_union(bitmap_from_base64(text)))": "count(DISTINCT dense)",
        "hll_cardinality(hll_union(hll_from_base64(hll_to_base64(uv))))": "count(DISTINCT digits)",
    }, "days.parquet", days_of_user)


table = every_type(ROWS)
for name, (kind, values) in IDS.items():
    table = table.append_column(name, draw(kind, values, ROWS))
write_input(table)
check_counts()
check_sketches("flag")
check_merges()
