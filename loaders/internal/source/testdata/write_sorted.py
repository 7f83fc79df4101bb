"""Has several writers store one table whose columns mostly rise, in small groups.

Usage: write_sorted.py DIR
"""

import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

ROWS, GROUP = 6144, 256
rng = np.random.default_rng(1)
steps = (np.arange(ROWS) + rng.integers(0, 40, ROWS)).tolist()
# The rows cross the end of New York's daylight-saving time, at 06:00 UTC.
start = datetime(2026, 11, 1, 6, tzinfo=UTC) - timedelta(minutes=ROWS // 2 + 30)
times = [start + timedelta(minutes=step, microseconds=step % 7) for step in steps]
words = ["", "\0a", "\0z", "A", "a", "a\0a", "a\0z", "ab" * 3000, "z", "é", "店", "\U0001f600"]

table = pa.table({
    "n": [step - 3000 for step in steps],
    "small": pa.array([step // 32 - 100 for step in steps], pa.int8()),
    "u": pa.array([step << 51 for step in steps], pa.uint64()),
    "u32": pa.array([step << 19 for step in steps], pa.uint32()),
    "f": [float("nan") if row % 1000 == 999 else -0.0 if step == 3000 else (step - 3000) / 8 for row, step in enumerate(steps)],
    "price": pa.array([Decimal(step - 3000) / 100 for step in steps], pa.decimal128(9, 2)),
    "big": pa.array([Decimal(step - 3000) * 10**20 for step in steps], pa.decimal128(30, 2)),
    "s": [words[min(step * len(words) // ROWS, len(words) - 1)] for step in steps],
    "flag": [step > 3000 for step in steps],
    "dt": [date(2026, 1, 1) + timedelta(days=step // 100) for step in steps],
    "wall": pa.array(times, pa.timestamp("us")),
    "ts": pa.array(times, pa.timestamp("us", "UTC")),
    "holes": [None if row // 1024 % 3 == 0 or row % 2000 == 0 else row for row in range(ROWS)],
    "nest": [None if row // 1024 % 2 else {"x": None if row < 100 else row} for row in range(ROWS)],
})

out = Path(sys.argv[1])
pyarrow.parquet.write_table(table, out / "arrow.parquet", row_group_size=GROUP)
pyarrow.parquet.write_table(table, out / "int96.parquet", row_group_size=GROUP, use_deprecated_int96_timestamps=True)
duckdb.from_arrow(table).write_parquet(str(out / "duckdb.parquet"), row_group_size=2048)
signed = table.set_column(2, "u", pa.array(steps)).set_column(3, "u32", pa.array(steps))
pyarrow.orc.write_table(signed, out / "arrow.orc", stripe_size=1, batch_size=GROUP, compression="zstd")
