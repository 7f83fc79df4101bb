"""Writes a struct, NULL in every fifth row, whose member cN holds row * N % 1000.

Usage: write_wide.py DIR COLUMNS ROWS
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet

out, columns, rows = Path(sys.argv[1]), int(sys.argv[2]), np.arange(int(sys.argv[3]))
members = [pa.array(rows * c % 1000).cast(pa.string() if c % 2 else pa.int32()) for c in range(columns)]
table = pa.table({"s": pa.StructArray.from_arrays(members, [f"c{c}" for c in range(columns)], mask=pa.array(rows % 5 == 0))})
pyarrow.parquet.write_table(table, out / "wide.parquet")
pyarrow.orc.write_table(table, out / "wide.orc", stripe_size=1 << 30, dictionary_key_size_threshold=0.5)
