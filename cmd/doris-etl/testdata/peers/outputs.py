"""Reads each output format with other programs, and compares it with the input."""

import csv
import json
import math
from base64 import b64encode
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sample import DIR, POOLS, build, db, every_type, same_rows, write_input

table = every_type(900)
write_input(table)
# Unsigned types but the widest are widened, and an instant becomes a time in UTC.
WRITTEN_AS = {"u8": pa.int16(), "u16": pa.int32(), "u32": pa.int64(), "instant": pa.timestamp("us")}
table = table.cast(pa.schema((f.name, WRITTEN_AS.get(f.name, f.type)) for f in table.schema))


def check_statistics(path):
    """Other readers skip rows by these, so a wrong bound loses data."""
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        for i, column in enumerate(file.read_row_group(group).columns):
            stats, where = file.metadata.row_group(group).column(i).statistics, (path, group, file.schema.names[i])
            assert stats.null_count == column.null_count, where
            if stats.has_min_max or stats.physical_type in ("INT32", "INT64"):
                assert {"min": stats.min, "max": stats.max} == pc.min_max(column).as_py(), (where, stats)
    return file.num_row_groups


def check_parquet():
    path = build("input", "out.parquet")
    ours = pq.ParquetFile(path).read()
    assert ours.schema.equals(table.schema), ours.schema
    assert repr(ours.to_pylist()) == repr(table.to_pylist())  # repr tells -0.0 from 0.0, and NaN is itself
    check_statistics(path)
    same_rows(f"FROM '{path}'", "FROM input")
    for c in POOLS:
        for end in "min", "max":
            (value,) = db.sql(f"SELECT {end}({c})::VARCHAR FROM input").fetchone()
            counts = [db.execute(f"SELECT count(*) FROM {t} WHERE {c} = ?", [value]).fetchone() for t in (f"'{path}'", "input")]
            assert counts[0] == counts[1], (c, value, counts)

    # Many pages and row groups, some with NULLs and some without.
    rows = 150_000
    ids = pa.array(range(rows, 0, -1))
    long = pa.concat_tables([table.drop_columns("f64")] * 200).slice(0, rows)
    long = long.append_column("id", ids).append_column("padding", pc.utf8_rpad(ids.cast(pa.string()), 200, "x"))
    # Text that outgrows its dictionary, by a long value or by many.
    long = long.append_column("note", pa.array("n" * 5000 if i == 30_000 else None if i % 7 == 0 else f"{i % 90}" for i in range(rows)))
    pq.write_table(long, DIR / "long.parquet")
    path = build("long.parquet", "out.parquet")
    assert check_statistics(path) > 1
    assert pq.ParquetFile(path).read().equals(long)
    last = pq.ParquetFile(path).metadata.row_group(0).column(long.num_columns - 1)
    assert last.has_dictionary_page and last.dictionary_page_offset < last.data_page_offset, last
    same_rows(f"SELECT hash(t) FROM '{path}' t", f"SELECT hash(t) FROM '{DIR}/long.parquet' t")


def as_json(name, value):
    match value:
        case bytes():
            return b64encode(value).decode()
        case datetime():
            return value.isoformat(" ", "milliseconds" if name == "millis" else "microseconds")
        case date():
            return value.isoformat()
        case float():
            return Decimal(repr(value)) if math.isfinite(value) else json.dumps(value)
    return value


def check_text():
    with open(build("input", "out.jsonl"), encoding="utf-8") as file:
        objects = [json.loads(line, parse_float=Decimal) for line in file]
    with open(build("input", "out.csv"), encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file, strict=True))
    for row, got_object, got_record in zip(table.to_pylist(), objects, records, strict=True):
        assert list(got_object) == list(got_record) == list(row)
        for name, value in row.items():
            want, field = as_json(name, value), got_record[name]
            assert got_object[name] == want, (name, got_object[name], want)
            if not isinstance(want, str):
                field = json.loads(field or "null", parse_float=Decimal)
            assert field == want, (name, field, want)
    # DuckDB tells NULL from empty text, as Python's csv does not.
    same_rows(f"SELECT text FROM read_csv('{DIR}/out.csv', allow_quoted_nulls = false)", "SELECT text FROM input")


check_parquet()
check_text()
