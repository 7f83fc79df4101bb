"""Times doris-etl udf beside DuckDB with CRoaring. Both read the uv data as text from a pipe, and write a bitmap in base64 for each key.

Run it with the Python that bench/install prints.
"""

import argparse
import base64
import os
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

import duckdb
import peers
import race
from workloads import EVENTS


def peer() -> None:
    rows = """read_csv('/dev/stdin', delim = '\t', quote = '', escape = '', nullstr = '\\N', header = false, auto_detect = false,
        columns = {dt: 'DATE', page: 'VARCHAR', user_id: 'BIGINT'})"""
    duckdb.sql("SET enable_progress_bar = false")
    lists = duckdb.sql(f"SELECT dt, page, list(user_id) AS v FROM {rows} GROUP BY ALL").to_arrow_table()
    for row in peers.with_bitmaps(lists).to_pylist():
        sys.stdout.buffer.write(f"{row['dt']}\t{row['page']}\t".encode() + base64.b64encode(row["v"]) + b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path, help="where the generated input is kept")
    parser.add_argument("--binary", type=os.path.abspath, default="doris-etl")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    folder = EVENTS.write(args.dir, 1.0, 1)
    text = folder.with_name(folder.name + ".tsv")
    if not text.exists():
        duckdb.sql(f"COPY (FROM '{folder}/*.parquet') TO '{text}' (FORMAT csv, DELIMITER '\t', HEADER false, USE_TMP_FILE true)")
    udf = [args.binary, "udf", "--input"]
    commands = {
        "doris-etl": [*udf, "dt date, page string, user_id bigint", "--columns", "dt, page, v=to_bitmap(user_id)"],
        "duckdb+croaring": [sys.executable, "-B", __file__, "peer"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        for who, command in commands.items():
            line = f"cat {shlex.quote(str(text))} | {shlex.join(command)} > {scratch}/{who}"
            results = [result for _ in range(args.runs) if (result := race.measure(["sh", "-c", line]))]
            print(f"{who}: {statistics.median(r.seconds for r in results):.2f} s, {max(r.mib for r in results):.0f} MiB", flush=True)
        convert = shlex.join([*udf, "dt date, page string, v binary", "--columns", "dt, page, v=bitmap_from_roaring(v)"])
        race.measure(["bash", "-c", f"cd {scratch}; cmp <(sort doris-etl) <({convert} < duckdb+croaring | sort)"])


if __name__ == "__main__":
    peer() if sys.argv[1:] == ["peer"] else main()
