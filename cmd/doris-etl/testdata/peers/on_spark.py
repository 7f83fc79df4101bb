"""Checks both modes against build on a real cluster, while tasks are killed: on_spark.py FOLDER DRIVER"""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

folder, driver = Path(sys.argv[1]), sys.argv[2]
os.chdir(folder)
binary = shutil.which("doris-etl")

rng, rows = np.random.default_rng(8), 30_000
pages = pa.array(["/", "/北京", "", None, "tab\there", "line\nbreak", "\\N", "back\\slash"])
Path("events/dt=2026-03-01").mkdir(parents=True)
for file in range(2):
    table = pa.table({
        "day": pa.array(rng.integers(20_000, 20_003, rows, np.int32), pa.date32()),
        "page": pages.take(rng.integers(0, len(pages), rows)),
        "user_id": pa.array(rng.integers(0, 20_000, rows) << 33 * (rng.random(rows) < 0.01), mask=rng.random(rows) < 0.1),
        "device": [f"phone {n}" for n in rng.integers(0, 9000, rows)],
    })
    pq.write_table(table, f"events/dt=2026-03-01/{file}.parquet", row_group_size=7000)

COLUMNS = "day, page, users=to_bitmap(user_id), uv=hll_hash(device), pv=count(*)"
subprocess.run([binary, "build", "events", "--columns", COLUMNS, "-o", "built.parquet"], check=True)
built = {(r["day"], r["page"]): r for r in pq.read_table("built.parquet").to_pylist()}
distinct = pq.read_table("events").group_by(["day", "page"]).aggregate([("user_id", "count_distinct")]).to_pylist()
assert len(built) == len(distinct) == 3 * len(pages)

# The first task of each kind is killed: a script once it has written what half of its rows give,
# a shard while it writes its piece, and a merge after its piece is in place.
flaky = folder / "flaky"
flaky.write_text(f"""#!/bin/bash
case "$1 $2" in
"udf --input") mkdir '{folder}/killed-udf' 2>/dev/null && {{ head -n 15000 | '{binary}' "$@"; kill -KILL $$; }} ;;
"shard run") mkdir '{folder}/killed-run' 2>/dev/null && {{ (ulimit -f 20; exec '{binary}' "$@"); kill -KILL $$; }} ;;
"shard merge") mkdir '{folder}/killed-merge' 2>/dev/null && {{ '{binary}' "$@"; kill -KILL $$; }} ;;
esac
exec '{binary}' "$@"
""")
flaky.chmod(0o755)

spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate()
spark.sparkContext.addFile(str(flaky))
spark.read.parquet(str(folder / "events")).createTempView("events")

MERGE = "day, page, users=bitmap_union(users), uv=hll_union(uv), pv=sum(pv), n=bitmap_count(bitmap_union(users))"
TABS = r"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'"
result = spark.sql(f"""
    WITH partial AS (
      SELECT TRANSFORM (day, hex(page), user_id, device) {TABS}
      USING './flaky udf --input "day date, page string, user_id bigint, device string" --columns "{COLUMNS}"'
      AS (day DATE, page STRING, users STRING, uv STRING, pv BIGINT) {TABS}
      FROM events
    ), merged AS (
      SELECT TRANSFORM (day, page, users, hex(unbase64(uv)), pv) {TABS}
      USING './flaky udf --input "day date, page string, users bitmap, uv hll, pv bigint" --columns "{MERGE}"'
      AS (day DATE, page STRING, users STRING, uv STRING, pv BIGINT, n BIGINT) {TABS}
      FROM (SELECT * FROM partial DISTRIBUTE BY day, page)
    )
    SELECT day, cast(unhex(page) AS STRING) AS page, unbase64(users) AS users, unbase64(uv) AS uv, pv, n FROM merged
""").collect()
got = {(row.day, row.page): row.asDict() for row in result}
assert len(result) == len(got)
for want in distinct:
    assert got[want["day"], want["page"]].pop("n") == want["user_id_count_distinct"], want
assert got == built

spark.sparkContext.addFile(binary)
manual = (Path(driver).parent.parent / "docs" / "spark.md").read_text().split("```sql")[1].split("```")[0]
subprocess.run([binary, "build", "events", "--columns", "page, users=to_bitmap(user_id)", "-o", "pages.parquet"], check=True)
assert dict(spark.sql(manual).collect()) == {r["page"]: r["users"] for r in pq.read_table("pages.parquet").to_pylist()}

try:
    spark.sql(f"""
        SELECT TRANSFORM (page, user_id) {TABS} USING './flaky udf --input "page string, user_id bigint"' AS (page, user_id) {TABS}
        FROM VALUES ('tab\\there', 1) AS t(page, user_id)""").collect()
except (Py4JJavaError, PySparkException) as error:
    assert "row 1: it has 3 fields, but --input declares 2" in str(error), error
else:
    raise AssertionError("a key with a tab went through")

Path("job.yaml").write_text(f"""
name: uv
source: {{paths: ["events/dt={{date}}"]}}
targets: [{{output: "uv-{{date}}.parquet", columns: "{COLUMNS}"}}]
""")
work = "it's a ${work} \\folder"
sys.argv = [driver, "job.yaml", "--work", work, "--date", "2026-03-01", "--shards", "3", "--merges", "2", "--binary", str(flaky)]
runpy.run_path(driver, run_name="__main__")
assert Path("uv-2026-03-01.parquet").read_bytes() == Path("built.parquet").read_bytes()
assert sorted(p.name for p in folder.glob("killed-*")) == ["killed-merge", "killed-run", "killed-udf"]
