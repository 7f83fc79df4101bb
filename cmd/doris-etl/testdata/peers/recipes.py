"""Runs the commands of docs/recipes.md on generated data, and compares their results with DuckDB's."""

import re
import shlex
import subprocess
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from sample import DIR, db, draw, rng, same_rows

MANUAL = Path(__file__).parents[4] / "docs" / "recipes.md"
ROWS = 10_000
FEBRUARY_20 = 1_771_545_600

events = pa.table({
    "ts": draw(pa.timestamp("s", "UTC"), range(FEBRUARY_20, FEBRUARY_20 + 20 * 86_400, 600), ROWS),
    "page": draw(pa.string(), ["/", "/cart", "/店"], ROWS),
    "event": draw(pa.string(), ["view", "view", "view", "buy"], ROWS),
    "user_id": draw(pa.int64(), [*range(900), *range(2**40, 2**40 + 100)], ROWS),
    "price": draw(pa.decimal128(10, 2), [Decimal(cents) / 100 for cents in range(1, 9999, 7)], ROWS),
})
profiles = pa.table({
    "tags": [None if rng.random() < 0.1 else rng.sample(["sport", "vip", "new", None], rng.randrange(4)) for _ in range(ROWS)],
    "profile": [None if rng.random() < 0.1 else {"user_id": rng.randrange(ROWS)} for _ in range(ROWS)],
})
for name, table in ("events", events), ("profiles", profiles):
    (DIR / name).mkdir()
    pq.write_table(table.slice(0, ROWS // 2), DIR / name / "0.parquet")
    pq.write_table(table.slice(ROWS // 2), DIR / name / "1.parquet", use_dictionary=False, row_group_size=1000)


def run(command):
    subprocess.run([*shlex.split(command), "--json"], cwd=DIR, check=True, stdout=subprocess.DEVNULL)


def listed(file, keys, bitmaps):
    """Returns a query for an output, with its bitmaps as text."""
    run(f"doris-etl build {file} -o listed-{file} --columns '{keys}, {', '.join(f'bitmap_to_string({b})' for b in bitmaps)}'")
    return f"FROM '{DIR}/listed-{file}'"


def members(ids):
    return f"coalesce(array_to_string(list_sort(list(DISTINCT {ids})), ','), '')"


def users_on(day):
    return f"(SELECT user_id FROM views WHERE dt = '{day}' AND user_id IS NOT NULL)"


def came_back(day):
    return f"(SELECT count(*) FROM ({users_on('2026-03-01')} INTERSECT {users_on(day)}))"


for block in re.findall(r"```sh\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL):
    for command in re.split(r"\n(?=doris-etl)", block.replace("\\\n", "")):
        run(command)

db.execute("CREATE TABLE days AS SELECT timezone('Asia/Shanghai', ts)::DATE AS dt, * FROM events")
db.execute("CREATE TABLE views AS FROM days WHERE event = 'view'")
db.execute("CREATE TABLE tagged AS SELECT unnest(tags) AS tag, profile.user_id FROM profiles")
buyers = members("if(event = 'buy', user_id, NULL)")
same_rows(
    listed("daily.parquet", "dt, page, revenue", ["viewers", "buyers"]),
    f"SELECT dt, page, sum(price), {members('user_id')}, {buyers} FROM days GROUP BY dt, page",
)
same_rows(listed("tags.parquet", "tag", ["users"]), f"SELECT tag, {members('user_id')} FROM tagged GROUP BY tag")
same_rows(
    f"FROM read_csv('{DIR}/audience.csv', header = true, all_varchar = true)",
    f"SELECT {members('user_id')} FROM (SELECT user_id FROM tagged WHERE tag = 'sport' EXCEPT SELECT user_id FROM tagged WHERE tag = 'vip')",
)
same_rows(f"FROM '{DIR}/mau.csv'", "SELECT date_trunc('month', dt)::DATE, count(DISTINCT user_id) FROM views GROUP BY 1")
same_rows(f"FROM '{DIR}/retention.csv'", f"SELECT {came_back('2026-03-01')}, {came_back('2026-03-02')}, {came_back('2026-03-08')}")
same_rows(f"FROM '{DIR}/rolling.csv'", "SELECT max(dt), count(DISTINCT user_id) FROM views WHERE dt BETWEEN '2026-03-01' AND '2026-03-07'")
assert db.sql(f"SELECT day7 FROM '{DIR}/retention.csv'").fetchone()[0] > 0
