"""Compares random expressions and filters with DuckDB, where its dialect and Doris's agree."""

import re
import subprocess
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
from sample import DIR, db, draw, rng

ROWS, JOBS, COLUMNS = 600, 30, 12
ZONE = "America/New_York"
# Hours around midnight and around both changes of the clocks.
SECONDS = [start + rng.randrange(-30_000, 30_000) for start in (1_772_953_200, 1_793_512_800, 1_798_779_600) for _ in range(30)]
POOLS = {
    "i": (pa.int8(), range(-9, 10)),
    "n": (pa.int64(), range(-1000, 1000)),
    "price": (pa.decimal128(9, 2), [Decimal(rng.randrange(-9999, 9999)) / 100 for _ in range(50)]),
    "wide": (pa.decimal128(24, 3), [Decimal(rng.randrange(-(10**9), 10**9)) / 1000 for _ in range(50)]),
    "f": (pa.float64(), [0.0, -2.5, 0.1, 7.0, 1e-3, 12345.678]),
    "flag": (pa.bool_(), [False, True]),
    "s": (pa.string(), ["", " ", "a", "Ab", " ab ", "a_b", "50%", "北京", "Éa", "/p/1", "/p/12"]),
    "day": (pa.date32(), [date(1969, 12, 31), date(2024, 2, 29), date(2026, 3, 8), date(2026, 11, 1), date(2027, 1, 1)]),
    "ts": (pa.timestamp("us", "UTC"), [s * 10**6 + rng.randrange(10**6) for s in SECONDS]),
    "secs": (pa.int64(), SECONDS),
}

# For each kind, its leaves and its other forms. After => comes DuckDB's spelling, if it differs.
FORMS = {
    "I": (
        ["i => i::BIGINT", "n", "k", "0", "2", "-3", "300 => 300::BIGINT", "cast(hour AS INT)"],
        ["{I} + {I}", "{I} - {I}", "{I} * i => {0}::BIGINT * i", "-{I}", "{I} DIV {I} => {0} // nullif({1}, 0)", "{I} % {I} => {0} % nullif({1}, 0)",
         "cast({M} AS BIGINT) => trunc({0})::BIGINT", "cast({C} AS INT)", "cast({D} AS INT) => strftime({0}, '%Y%m%d')::BIGINT"],
    ),
    "M": (
        ["price", "wide", "1.5", "-0.25"],
        ["{M} + {M}", "{M} - {I}", "price * i", "cast({M} AS DECIMAL(18,3)) * n => {0}::DECIMAL(19,3) * n::INT", "{M} % 7", "cast({M} AS DECIMAL(20,1))"],
    ),
    "F": (["f"], ["{F} + {I}", "{F} * {F}", "{F} - price", "{I} / {I} => {0} / nullif({1}, 0)", "{F} / {F} => {0} / nullif({1}, 0)"]),
    "T": (
        ["s", "s", "hour", "dt", "'a'", "''"],
        ["lower({T})", "upper({T})", "trim({T})", "concat({T}, {T}) => {0} || {1}", "concat({T}, {I}, price) => {0} || {1} || price",
         "substring({T}, 2)", "substring({T}, 1, 2)", "substring({T}, -1)", "cast({D} AS STRING)",
         "from_unixtime(secs) => strftime(wall, '%Y-%m-%d %H:%M:%S')", "from_unixtime(secs, '%Y%m%d/%H') => strftime(wall, '%Y%m%d/%H')",
         "date_format({S}, '%a %b %y %j %i') => strftime({0}, '%a %b %y %j %M')"],
    ),
    "D": (
        ["day", "to_date(dt) => dt::DATE", "DATE '2026-03-08'"],
        ["to_date({S}) => {0}::DATE", *(f"date_trunc({{D}}, '{u}') => date_trunc('{u}', {{0}})::DATE" for u in ("week", "month", "quarter", "year"))],
    ),
    "S": (
        ["ts", "cast(from_unixtime(secs) AS DATETIME) => wall", "TIMESTAMP '2026-11-01 01:30:00'"],
        ["cast({D} AS DATETIME)", *(f"date_trunc('{u}', {{S}})" for u in ("second", "minute", "hour", "day", "week", "month"))],
    ),
    "C": (
        ["flag", "k < 200", "k BETWEEN 350 AND 420", "hour < 10 => hour::INT < 10", "dt >= '2026-11-01'", "dt = to_date(ts) => dt::DATE = ts::DATE"],
        [*(f"{{{a}}} {op} {{{b}}}" for a, b in ("II", "IM", "FI", "TT", "DD", "SD") for op in ("=", "<", ">=", "!=")),
         "{I} <=> {I} => {0} IS NOT DISTINCT FROM {1}", "{S} > '2026-03-08 01:59:59'", "{I} NOT BETWEEN {I} AND {I}",
         "{I} IN (0, 2, 100000)", "{I} NOT IN (2, NULL)", "{I} IN (1, {I})", "{T} IN ('a', '007', '北京')", "{D} IN ('2026-03-08', '2026-11-01')",
         "{T} LIKE '%a%'", "{T} NOT LIKE '_b%'", "{T} LIKE '%!_%' ESCAPE '!'", "{T} LIKE {T}", "{T} IS NULL", "{I} IS NOT NULL", "{C} IS NOT TRUE",
         *["{C} AND {C}", "{C} OR {C}", "NOT {C}"] * 5],
    ),
}
CHOICES = ["if({C}, {X}, {X})", "if({C}, {X}, NULL)", "coalesce({X}, {X})", "nullif({X}, {X})", "CASE WHEN {C} THEN {X} WHEN {C} THEN {X} END",
           "CASE i WHEN 1 THEN {X} ELSE {X} END"]


def expression(kind, depth):
    """Returns our spelling and DuckDB's."""
    leaves, others = FORMS[kind]
    form = rng.choice(leaves if depth == 0 else others if rng.random() < 0.8 else CHOICES).replace("{X}", f"{{{kind}}}")
    ours, _, theirs = form.partition(" => ")
    args = [expression(part, rng.randrange(depth)) for part in re.findall(r"{(\w)}", ours)]
    ours = re.sub(r"{\w}", "{}", ours)
    return f"({ours})".format(*(a for a, _ in args)), f"({theirs or ours})".format(*(b for _, b in args))


def write_lake():
    """Each folder is stored in another way. The sorted column k lets statistics rule out row groups."""
    parts = []
    for at, (dt, hour) in enumerate([("2026-03-08", "007"), ("2026-11-01", "12"), ("2026-11-01", None)]):
        rows = ROWS // 3
        table = pa.table({"k": range(at * rows, (at + 1) * rows)} | {name: draw(kind, values, rows) for name, (kind, values) in POOLS.items()})
        folder = DIR / "lake" / f"dt={dt}" / f"hour={hour or '__HIVE_DEFAULT_PARTITION__'}"
        folder.mkdir(parents=True)
        if at == 2:
            pyarrow.orc.write_table(table, folder / "0.orc", dictionary_key_size_threshold=1)
        else:
            pq.write_table(table, folder / "0.parquet", use_dictionary=at == 0, row_group_size=50)
        parts.append(table.append_column("dt", pa.array([dt] * rows)).append_column("hour", pa.array([hour] * rows, pa.string())))
    db.register("written", pa.concat_tables(parts))
    db.execute(f"CREATE TABLE lake AS SELECT * REPLACE (timezone('{ZONE}', ts) AS ts), timezone('{ZONE}', to_timestamp(secs)) AS wall FROM written")


write_lake()
db.execute("PRAGMA disable_optimizer")  # its rewrite of date_trunc(unit, x) != constant is true where x is NULL
compared = 0
for _ in range(JOBS):
    columns = [("k", "k")] + [expression(rng.choice(list(FORMS)), 3) for _ in range(COLUMNS)]
    where = expression("C", rng.randrange(4))
    flags = ["--columns", ", ".join(f"c{i}={ours}" for i, (ours, _) in enumerate(columns)), "--where", where[0], "--timezone", ZONE]
    subprocess.run(["doris-etl", "build", DIR / "lake", "-o", DIR / "out.parquet", "--json", *flags], check=True, stdout=subprocess.DEVNULL)
    got = db.sql(f"FROM '{DIR / 'out.parquet'}' ORDER BY 1").fetchall()
    want = db.sql(f"SELECT {', '.join(theirs for _, theirs in columns)} FROM lake WHERE {where[1]} ORDER BY 1").fetchall()
    assert [row[0] for row in got] == [row[0] for row in want], f"other rows pass {where}"
    for ours, theirs in zip(got, want, strict=True):
        for spellings, a, b in zip(columns, ours, theirs, strict=True):
            assert a == b, f"{spellings} is {a!r}, not {b!r}, where k is {ours[0]}"
            compared += a is not None
assert compared > JOBS * COLUMNS * ROWS / 10, f"only {compared} values were compared"
