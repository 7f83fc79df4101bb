"""Measures dict_id through the command line. Run it as race.py is run.

speed: a first and a second run on the hll-text data, beside DuckDB numbering, joining and grouping.
sizes: the bitmaps of that data with hashes and with a dictionary's ids.
large: 100 million distinct keys under --memory 2GiB.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset
from numpy.random import Generator
from race import Result, measure
from workloads import DEVICES

IDS = "to_bitmap(dict_id('users', device))"
# It neither keeps its numbering nor makes bitmaps of the lists.
DUCKDB = """
import duckdb, sys
duckdb.sql(f'''COPY (
    WITH ids AS (SELECT device, (row_number() OVER () - 1)::INT AS id FROM (SELECT DISTINCT device FROM '{sys.argv[1]}/*.parquet'))
    SELECT app_id, list(id) AS v FROM '{sys.argv[1]}/*.parquet' JOIN ids USING (device) GROUP BY app_id
) TO '{sys.argv[2]}' ''')
"""


def distinct_devices(rng: Generator, rows: int, file: int) -> pa.Table:
    ids = pa.array(np.arange(file * rows, (file + 1) * rows, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    return pa.table({"app_id": rng.integers(0, 100, rows), "device": pc.binary_join_element_wise("idfa", ids.cast(pa.string()), "-")})


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.state, self.out = args, scratch / "state", scratch / "out.parquet"

    def build(self, source: Path, columns: str, *flags: str, out: Path | None = None) -> Result:
        result = measure([self.args.binary, "build", str(source), "--columns", columns, "--state-dir", str(self.state),
                          "-o", str(out or self.out), *flags])
        assert result
        return result

    def count(self, columns: str) -> list[tuple[int, ...]]:
        """Returns numbers that are computed from the last output."""
        numbers = self.out.with_name("numbers.parquet")
        self.build(self.out, columns, out=numbers)
        return duckdb.sql(f"FROM '{numbers}' ORDER BY ALL").fetchall()

    def speed(self) -> None:
        folder = DEVICES.write(self.args.dir, self.args.scale, 1)
        runs: dict[str, list[Result | None]] = {"DuckDB": [], "first run": [], "second run": []}
        for _ in range(self.args.runs):
            shutil.rmtree(self.state, ignore_errors=True)
            runs["DuckDB"].append(measure([sys.executable, "-c", DUCKDB, str(folder), str(self.out)]))
            for name in ("first run", "second run"):
                runs[name].append(self.build(folder, f"app_id, v={IDS}"))
        for name, results in runs.items():
            median = sorted(filter(None, results))[len(results) // 2]
            print(f"{name}: {median.seconds:.2f} s, {median.mib:.0f} MiB", flush=True)
        want = duckdb.sql(f"SELECT app_id, count(DISTINCT device) FROM '{folder}/*.parquet' GROUP BY ALL ORDER BY ALL").fetchall()
        if self.count("app_id, n=bitmap_count(v)") != want:
            sys.exit("the counts are not DuckDB's")

    def sizes(self) -> None:
        folder = DEVICES.write(self.args.dir, self.args.scale, 1)
        size = f"SELECT sum(octet_length(v)) FROM '{self.out}'"
        for bitmap in ("bitmap_hash(device)", "bitmap_hash64(device)", IDS):
            self.build(folder, f"app_id, v={bitmap}")
            (by_app,), = duckdb.sql(size).fetchall()
            self.build(folder, f"v={bitmap}")
            (union,), = duckdb.sql(size).fetchall()
            print(f"{bitmap}: {by_app:,} bytes by app, {union:,} in one, which counts {self.count('n=bitmap_count(v)')[0][0]:,}", flush=True)

    def large(self) -> None:
        data = Dataset("distinct-devices", 100_000_000, distinct_devices)
        result = self.build(data.write(self.args.dir, self.args.scale, 1), f"app_id, v={IDS}", "--memory", "2GiB")
        stored = sum(file.stat().st_size for file in self.state.glob("*/*"))
        (users,), = self.count("n=bitmap_count(bitmap_union(v))")
        print(f"{users:,} keys: {result.seconds:.1f} s, {result.mib:.0f} MiB, {stored >> 20} MiB stored")
        if users != int(data.rows * self.args.scale):
            sys.exit("that is not the number of rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, help="where the generated input is kept")
    parser.add_argument("what", choices=["speed", "sizes", "large"])
    parser.add_argument("--binary", type=os.path.abspath, default="doris-etl")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor for the number of rows")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        getattr(Bench(args, Path(scratch)), args.what)()


if __name__ == "__main__":
    main()
