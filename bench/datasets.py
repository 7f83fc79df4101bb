"""The benchmarks' input: generated tables, written by pyarrow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.orc
import pyarrow.parquet
from numpy.random import Generator
from numpy.typing import NDArray

FILES = 4
FIRST_DAY = 20_454  # 2026-01-01
USERS = 20_000_000

# Makes a file's table from a generator, its number of rows and its own number.
Maker = Callable[[Generator, int, int], pa.Table]


@dataclass(frozen=True)
class Dataset:
    name: str
    rows: int
    make: Maker
    format: str = "parquet"
    options: dict[str, object] = field(default_factory=dict)
    nulls: bool = False  # without any, a peer can take its faster path

    def write(self, root: Path, scale: float, seed: int) -> Path:
        """Writes the files that are not there yet, and returns their folder."""
        folder = root / f"{self.name}-{scale}-{seed}"
        folder.mkdir(parents=True, exist_ok=True)
        writer = pyarrow.orc if self.format == "orc" else pyarrow.parquet
        for file in range(FILES):
            path = folder / f"part-{file}.{self.format}"
            if not path.exists():
                table = self.make(np.random.default_rng([seed, file]), int(self.rows * scale) // FILES, file)
                partial = path.with_name(f".{path.name}")
                writer.write_table(table, partial, **self.options)
                partial.rename(path)
        return folder


def skewed(rng: Generator, distinct: int, rows: int) -> NDArray[np.int32]:
    weights = 1 / np.arange(1, distinct + 1)
    return rng.choice(distinct, rows, p=weights / weights.sum()).astype(np.int32)


def names(prefix: str, codes: NDArray[np.int32]) -> pa.Array:
    return pa.array([f"{prefix}{i}" for i in range(codes.max() + 1)]).take(codes)


def events(rng: Generator, rows: int, file: int) -> pa.Table:
    """Page views in arrival order: 1,000 skewed pages a day, 20 million dense user ids."""
    day = FIRST_DAY + 2 * file + (np.arange(rows) * 2 // rows).astype(np.int32)
    return pa.table({
        "dt": pa.array(day, pa.date32()),
        "page": names("/p/", skewed(rng, 1_000, rows)),
        "user_id": rng.integers(0, USERS, rows),
    })


def events_with_nulls(rng: Generator, rows: int, file: int) -> pa.Table:
    """A tenth of each column is NULL."""
    table = events(rng, rows, file)
    return pa.table({name: pc.if_else(rng.random(rows) < 0.1, None, table[name]) for name in table.column_names})


def events_in_32_bits(rng: Generator, rows: int, file: int) -> pa.Table:
    """Ids spread over all of INT."""
    return events(rng, rows, file).set_column(2, "user_id", pa.array(rng.integers(0, 1 << 31, rows, np.int32)))


def events_by_user(rng: Generator, rows: int, file: int) -> pa.Table:
    """Ids in ascending order."""
    return events(rng, rows, file).set_column(2, "user_id", pa.array(np.sort(rng.integers(0, USERS, rows))))


def events_in_clusters(rng: Generator, rows: int, file: int) -> pa.Table:
    """Ids in 200 dense ranges that lie far apart in 64 bits."""
    ids = (rng.integers(1, 201, rows) << 40) + rng.integers(0, 100_000, rows)
    return events(rng, rows, file).set_column(2, "user_id", pa.array(ids))


def orders(rng: Generator, rows: int, file: int) -> pa.Table:
    """Events with a time, two more keys and two measures."""
    table = events(rng, rows, file)
    millis = (FIRST_DAY + 2 * file) * 86_400_000 + np.arange(rows) * (2 * 86_400_000) // rows
    for name, values in {
        "ts": pa.array(millis, pa.timestamp("ms")),
        "event": pa.array(["view", "click", "cart", "buy"]).take(skewed(rng, 4, rows)),
        "country": skewed(rng, 30, rows),
        "cents": rng.integers(0, 100_000, rows),
        "seconds": rng.random(rows).round(3),
    }.items():
        table = table.append_column(name, pa.array(values))
    return table


def tags(rng: Generator, rows: int, file: int) -> pa.Table:
    """A profile table sorted by user: about ten of 500 tags for each user."""
    users = np.cumsum(rng.random(rows) < 0.1) + file * rows // 10
    return pa.table({"tag_id": skewed(rng, 500, rows), "user_id": users})


def profiles(rng: Generator, rows: int, file: int) -> pa.Table:
    """One row for each user, with a list of about ten tags."""
    ends = np.concatenate([[0], np.cumsum(rng.integers(0, 21, rows))]).astype(np.int32)
    lists = pa.ListArray.from_arrays(ends, names("tag-", skewed(rng, 500, ends[-1])))
    return pa.table({"tags": lists, "user_id": np.arange(rows) + file * rows})


def snowflakes(rng: Generator, rows: int, file: int) -> pa.Table:
    """Sparse 64-bit ids (41 bits of time, 22 of machine and sequence), each seen several times."""
    pool = np.random.default_rng(rows).integers(1 << 60, (1 << 60) + (1 << 52), rows // 2)
    return pa.table({"channel": skewed(rng, 100, rows), "user_id": rng.choice(pool, rows)})


def items(rng: Generator, rows: int, file: int) -> pa.Table:
    """Millions of keys with about ten buyers each."""
    return pa.table({"item_id": rng.integers(0, FILES * rows // 10, rows), "user_id": rng.integers(0, 50_000_000, rows)})


def receipts(rng: Generator, rows: int, file: int) -> pa.Table:
    """Every key is distinct."""
    return pa.table({"order_id": rng.permutation(rows) * FILES + file, "user_id": rng.integers(0, USERS, rows)})


def searches(rng: Generator, rows: int, file: int) -> pa.Table:
    """A million skewed text keys."""
    return pa.table({"query": names("where to buy item ", skewed(rng, 1_000_000, rows)), "user_id": rng.integers(0, USERS, rows)})


def devices(rng: Generator, rows: int, file: int) -> pa.Table:
    """Device ids as text of about 25 bytes."""
    ids = pa.array(rng.integers(0, 5_000_000, rows).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    return pa.table({
        "app_id": skewed(rng, 2_000, rows),
        "device": pc.binary_join_element_wise("idfa", ids.cast(pa.string()), "-"),
    })
