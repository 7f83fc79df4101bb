"""Times shard mode beside Spark's own count(DISTINCT), in one warm session, and checks that they agree.

    spark-submit --master 'local[2]' --driver-memory 2g bench/on_spark.py data/uv-1.0-1 ./doris-etl
"""

import json
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import SparkSession

events, binary = (Path(arg).absolute() for arg in sys.argv[1:])
driver = runpy.run_path(str(Path(__file__).parent.parent / "deploy" / "spark_shards.py"))
spark = SparkSession.builder.getOrCreate()
cores = spark.sparkContext.defaultParallelism
spark.conf.set("spark.sql.shuffle.partitions", 4 * cores)


def shards(folder: Path) -> None:
    target = {"output": "uv.parquet", "columns": "dt, page, users=to_bitmap(user_id)"}
    (folder / "job.json").write_text(json.dumps({"name": "uv", "source": {"paths": [str(events)]}, "targets": [target]}))
    words = [folder / "job.json", "--work", folder / "work", "--shards", cores, "--binary", binary]
    driver["run"](spark, driver["parse"]([str(word) for word in words]))


def count_distinct(folder: Path, where: str = "true") -> None:
    query = f"SELECT dt, page, count(DISTINCT user_id) AS n FROM parquet.`{events}` WHERE {where} GROUP BY dt, page"
    spark.sql(query).write.mode("overwrite").parquet(str(folder / "spark"))


with tempfile.TemporaryDirectory() as warm, tempfile.TemporaryDirectory() as scratch:
    shards(Path(warm))
    count_distinct(Path(warm), "user_id % 50 = 0")
    for way in shards, count_distinct:
        start = time.perf_counter()
        way(Path(scratch))
        print(f"{way.__name__}: {time.perf_counter() - start:.1f} s", flush=True)
    columns = "dt, page, n=bitmap_count(users)"
    subprocess.run([binary, "build", "uv.parquet", "--columns", columns, "-o", "ours.parquet"], cwd=scratch, check=True)
    order = [("dt", "ascending"), ("page", "ascending")]
    ours, theirs = (pq.read_table(Path(scratch, name)).sort_by(order).to_pylist() for name in ("ours.parquet", "spark"))
    if ours != theirs:
        sys.exit("the counts differ")
