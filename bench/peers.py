"""The peers, each as a command that does a workload from files to a file.

Run as a script, it is one of the peers that live in Python: peers.py PEER WORKLOAD INPUT OUTPUT
"""

import array
import sys
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
from workloads import WORKLOADS, Workload

if TYPE_CHECKING:
    import duckdb


def command(peer: str, name: str, workload: Workload, folder: Path, out: Path) -> list[str]:
    if not peer.startswith("clickhouse"):
        return [sys.executable, "-B", __file__, peer, name, str(folder), str(out)]
    queries = [clickhouse_query(peer, each, folder, path) for each, path in workload.results(out)]
    return ["node", "-e", f"for (const q of process.argv.slice(1)) require('{sys.prefix}/node_modules/chdb').query(q)", *queries]


def clickhouse_query(peer: str, workload: Workload, folder: Path, out: Path) -> str:
    form = {"parquet": "Parquet", "csv": "CSVWithNames", "jsonl": "JSONEachRow"}[workload.suffix]
    return (
        f"INSERT INTO FUNCTION file('{out}', {form}) "
        f"SELECT {workload.peers.get(peer, workload.peers['clickhouse'])} FROM file('{folder}/*.{workload.data.format}') AS input {clauses(workload)} "
        f"SETTINGS engine_file_truncate_on_insert = 1, schema_inference_make_columns_nullable = {int(workload.data.nulls)}, "
        "output_format_parquet_compression_method = 'snappy'"
    )


def clauses(workload: Workload) -> str:
    return (f"WHERE {workload.where} " if workload.where else "") + ("GROUP BY ALL" if workload.keys else "")


def connect(workload: Workload, folder: Path) -> "duckdb.DuckDBPyConnection":
    """Returns a DuckDB in which `input` is the workload's files."""
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    if workload.data.format == "orc":
        connection.register("input", pyarrow.dataset.dataset(folder, format="orc"))
    else:
        connection.read_parquet(f"{folder}/*.parquet").create_view("input")
    return connection


def duckdb_lists(workload: Workload, folder: Path, ids: str) -> pa.Table:
    select = ", ".join([*workload.keys, f"list({ids}) AS v"])
    return connect(workload, folder).sql(f"SELECT {select} FROM input {clauses(workload)}").to_arrow_table()


def polars_lists(workload: Workload, folder: Path, ids: str) -> pa.Table:
    import polars as pl

    if workload.data.format == "orc":
        frame = pl.LazyFrame(pyarrow.dataset.dataset(folder, format="orc").to_table())
    else:
        frame = pl.scan_parquet(f"{folder}/*.parquet")
    if workload.where:
        frame = frame.filter(pl.sql_expr(workload.where))
    lists = frame.group_by(workload.keys).agg(v=pl.col(ids)) if workload.keys else frame.select(v=pl.col(ids).implode())
    return lists.collect().to_arrow()


def with_bitmaps(table: pa.Table) -> pa.Table:
    """Replaces the list column `v` by each list's serialized Roaring bitmap."""
    import pyroaring

    serialized = []
    for chunk in table["v"].chunks:
        values, offsets = chunk.values.fill_null(0).to_numpy(), chunk.offsets.to_numpy().tolist()
        wide = values.max() >= 1 << 32
        kind, code = (pyroaring.BitMap64, "Q") if wide else (pyroaring.BitMap, "I")
        values = values.astype("u8" if wide else "u4")
        for a, b in pairwise(offsets):
            if b - a > 64:  # Roaring adds sorted values much faster
                values[a:b].sort()
        ids = array.array(code, values.tobytes())
        serialized += [kind(ids[a:b]).serialize() for a, b in pairwise(offsets)]
    return pa.table({name: table[name] for name in table.column_names[:-1]} | {"v": pa.array(serialized, pa.large_binary())})


def main(peer: str, name: str, folder: str, out: str) -> None:
    workload = WORKLOADS[name]
    select = workload.peers[peer]
    if peer == "duckdb":
        form = "json" if workload.suffix == "jsonl" else workload.suffix
        connect(workload, Path(folder)).sql(f"COPY (SELECT {select} FROM input {clauses(workload)}) TO '{out}' (FORMAT {form})")
        return
    lists = {"duckdb+croaring": duckdb_lists, "polars+croaring": polars_lists}[peer](workload, Path(folder), select)
    pyarrow.parquet.write_table(with_bitmaps(lists), out, use_dictionary=False, write_statistics=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
