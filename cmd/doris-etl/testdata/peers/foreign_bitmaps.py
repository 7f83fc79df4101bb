"""Checks the conversions both ways against CRoaring and ClickHouse: foreign_bitmaps.py FOLDER"""

import json
import os
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pyroaring

os.chdir(sys.argv[1])
rng = random.Random(8)


def sets(bits):
    """Both sides of ClickHouse's small form, and every kind of container."""
    top = 1 << bits
    found = [[], [0], [top - 1]] + [[rng.randrange(top) for _ in range(n)] for n in (2, 31, 500)]
    found += [range(top - 32, top), range(33), range(min(top, 70_000)), rng.sample(range(min(top, 1 << 16)), min(top // 2, 9000))]
    return [sorted(set(ids)) for ids in found]


def build(source, columns, output):
    subprocess.run(["doris-etl", "build", source, "--columns", columns, "-o", output], check=True)
    return pq.read_table(output).sort_by("k").to_pydict()


def listed(all_ids):
    return [",".join(map(str, ids)) for ids in all_ids]


def clickhouse(queries):
    script = "console.log(JSON.stringify(JSON.parse(process.argv[2]).map(q => require(process.argv[1]).query(q, 'TSV'))))"
    command = ["node", "-e", script, f"{sys.prefix}/node_modules/chdb", json.dumps(queries)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


for bits, name, kind in [(32, "roaring", pyroaring.BitMap), (64, "roaring64", pyroaring.BitMap64)]:
    want = sets(bits) * 2
    theirs = [kind(ids, optimize=k >= len(want) // 2).serialize() for k, ids in enumerate(want)]
    pq.write_table(pa.table({"k": range(len(want)), "b": theirs}), "in.parquet")
    got = build("in.parquet", f"k, ids=bitmap_to_string(bitmap_from_{name}(b)), b=bitmap_to_{name}(bitmap_from_{name}(b))", "out.parquet")
    assert got["ids"] == listed(want), name
    assert [list(kind.deserialize(b)) for b in got["b"]] == want, name

widths = {bits: sets(bits) for bits in (8, 16, 32, 64)}
for bits, want in widths.items():
    pq.write_table(pa.table({"k": range(len(want)), "ids": pa.array(want, pa.list_(pa.uint64()))}), f"ids{bits}.parquet")
clickhouse([
    f"INSERT INTO FUNCTION file('states{bits}.parquet') SELECT k, toString(groupBitmapArrayState(CAST(ids AS Array(UInt{bits})))) AS b "
    f"FROM file('ids{bits}.parquet', Parquet, 'k Int64, ids Array(UInt64)') GROUP BY k"
    for bits in widths
])
for bits, want in widths.items():
    ours = f"bitmap_from_clickhouse(b, {bits})"
    got = build(f"states{bits}.parquet", f"k, ids=bitmap_to_string({ours}), b=bitmap_to_clickhouse({ours}, {bits})", f"back{bits}.parquet")
    assert got["ids"] == listed(want), bits
answers = clickhouse([
    f"SELECT arrayStringConcat(arraySort(bitmapToArray(CAST(b AS AggregateFunction(groupBitmap, UInt{bits})))), ',') "
    f"FROM file('back{bits}.parquet', Parquet, 'k Int64, b String') ORDER BY k"
    for bits in widths
])
for (bits, want), answer in zip(widths.items(), answers, strict=True):
    assert answer.splitlines() == listed(want), bits
