"""The benchmarks' jobs, each as doris-etl and as its peers would write it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import datasets as d
from datasets import Dataset


@dataclass(frozen=True)
class Workload:
    data: Dataset
    columns: str
    keys: tuple[str, ...] = ()
    where: str = ""  # the same in every dialect
    suffix: str = "parquet"
    # Select lists by peer. Those of "duckdb+croaring" and "polars+croaring" name the ids of the bitmaps.
    peers: dict[str, str] = field(default_factory=dict)
    # A number for each key: from our result in our language, and from the input in DuckDB's.
    check: tuple[str, str] | None = None
    tolerance: float = 0
    # If set, each tool's input is its own result of this workload.
    after: "Workload | None" = None
    # Further results from the same input. A peer runs its queries one after another.
    also: tuple["Workload", ...] = ()

    def results(self, out: Path) -> list[tuple["Workload", Path]]:
        """Returns each result with its file, the first of which is out."""
        return [(self, out), *((other, out.with_stem(f"{out.stem}-{i}")) for i, other in enumerate(self.also))]


def bitmaps(data: Dataset, keys: str, ids: str = "user_id", bits: int = 32) -> Workload:
    cast = f"toUInt{bits}({ids})"
    lead = f"{keys}, " if keys else ""
    peers = {
        "clickhouse-array": f"{lead}toString(bitmapBuild(arraySort(groupArray({cast})))) AS v",
        "clickhouse": f"{lead}toString(groupBitmapState({cast})) AS v",
        "duckdb+croaring": ids,
        "polars+croaring": ids,
    }
    check = ("bitmap_count(v)", f"SELECT {lead}count(DISTINCT {ids})")
    return Workload(data, f"{lead}v=to_bitmap({ids})", tuple(keys.split(", ") if keys else []), peers=peers, check=check)


def hlls(data: Dataset, keys: str, value: str) -> Workload:
    peers = {"clickhouse": f"{keys}, toString(uniqCombined64State(14)({value})) AS v"}  # Doris's 16,384 registers
    check = ("hll_cardinality(v)", f"SELECT {keys}, count(DISTINCT {value})")
    return Workload(data, f"{keys}, v=hll_hash({value})", tuple(keys.split(", ")), peers=peers, check=check, tolerance=0.05)


def roll_up(daily: Workload, monthly: Workload, function: str, merge: str) -> Workload:
    peers = {"clickhouse": f"page, toString({merge}) AS v"}
    return replace(monthly, columns=f"page, v={function}(v)", peers=peers, after=daily)


def plain(data: Dataset, suffix: str) -> Workload:
    return Workload(data, "", suffix=suffix, peers={"clickhouse": "*", "duckdb": "*"})


def uv_of(name: str, make: d.Maker = d.events, bits: int = 32, **options: object) -> Workload:
    return bitmaps(Dataset(name, 30_000_000, make, options=options), "dt, page", bits=bits)


EVENTS = Dataset("uv", 60_000_000, d.events)
ORC: dict[str, object] = {"compression": "zstd", "dictionary_key_size_threshold": 0.8}
DELTA = {"compression": "zstd", "use_dictionary": ["tag_id"], "column_encoding": {"user_id": "DELTA_BINARY_PACKED"}}
DEVICES = Dataset("hll-text", 30_000_000, d.devices)
ITEMS = Dataset("many-keys", 30_000_000, d.items)

MAIN = {
    "uv": bitmaps(EVENTS, "dt, page"),
    "uv-orc": bitmaps(Dataset("uv-orc", 60_000_000, d.events, "orc", ORC), "dt, page"),
    "tags": bitmaps(Dataset("tags", 100_000_000, d.tags, options=dict(DELTA)), "tag_id"),
    "sparse64": bitmaps(Dataset("sparse64", 20_000_000, d.snowflakes), "channel", bits=64),
    "many-keys": bitmaps(ITEMS, "item_id"),
    "hll-int": hlls(EVENTS, "dt, page", "user_id"),
    "hll-text": hlls(DEVICES, "app_id", "device"),
}

ORDERS = Dataset("orders", 30_000_000, d.orders)
MEASURES = "count(*), count(user_id), sum(cents), min(cents), max(cents), sum(seconds), min(seconds), max(seconds), min(ts), max(ts)"
NAMED_MEASURES = ", ".join(f"m{i}={measure}" for i, measure in enumerate(MEASURES.split(", ")))
SORTED_IDS = "toString(bitmapBuild(arraySort(groupArray(toUInt32({}))))) AS v"

WIDE = {
    "nulls": bitmaps(Dataset("nulls", 30_000_000, d.events_with_nulls, nulls=True), "dt, page"),
    "plain-text-keys": uv_of("plain-text", use_dictionary=False),
    "delta-text-keys": uv_of("delta-text", use_dictionary=False, column_encoding={"page": "DELTA_BYTE_ARRAY"}),
    "many-text-keys": bitmaps(Dataset("searches", 20_000_000, d.searches), "query"),
    "four-keys": bitmaps(ORDERS, "dt, page, event, country"),
    "one-key": bitmaps(EVENTS, ""),
    "distinct-keys": bitmaps(Dataset("receipts", 10_000_000, d.receipts), "order_id"),
    "32-bit-ids": uv_of("32-bit", d.events_in_32_bits),
    "sorted-ids": uv_of("sorted", d.events_by_user),
    "clustered-ids": uv_of("clustered", d.events_in_clusters, bits=64),
    "gzip": uv_of("gzip", compression="gzip", compression_level=6),
    "lz4": uv_of("lz4", compression="lz4"),
    "tiny-pages": uv_of("tiny-pages", data_page_size=1024, write_batch_size=128),
    "many-hlls": hlls(ITEMS, "item_id", "user_id"),
    "ten-aggregates": Workload(
        ORDERS, f"dt, page, {NAMED_MEASURES}", ("dt", "page"),
        peers=dict.fromkeys(["clickhouse", "duckdb"], f"dt, page, {MEASURES}"),
        check=("m2", "SELECT dt, page, sum(cents)"),
    ),
    "merge-bitmaps": roll_up(
        MAIN["uv"], bitmaps(EVENTS, "page"), "bitmap_union",
        "groupBitmapMergeState(CAST(input.v AS AggregateFunction(groupBitmap, UInt32)))",
    ),
    "merge-hlls": roll_up(
        MAIN["hll-int"], hlls(EVENTS, "page", "user_id"), "hll_union",
        "uniqCombined64MergeState(14)(CAST(input.v AS AggregateFunction(uniqCombined64(14), Int64)))",
    ),
    "bitmap-hash": Workload(
        DEVICES, "app_id, v=bitmap_hash(device)", ("app_id",),
        peers={"clickhouse": "app_id, " + SORTED_IDS.format("murmurHash3_32(device)")},
        check=("bitmap_count(v)", "SELECT app_id, count(DISTINCT device)"), tolerance=0.01,
    ),
    "explode": Workload(
        Dataset("profiles", 5_000_000, d.profiles), "tag=explode(tags), v=to_bitmap(user_id)", ("tag",),
        peers={
            "clickhouse": "arrayJoin(tags) AS tag, toString(groupBitmapState(toUInt32(user_id))) AS v",
            "clickhouse-array": "arrayJoin(tags) AS tag, " + SORTED_IDS.format("user_id"),
        },
        check=("bitmap_count(v)", "SELECT tag, count(DISTINCT user_id) FROM (SELECT unnest(tags) AS tag, user_id FROM input)"),
    ),
    "three-targets": replace(
        MAIN["uv"], peers={peer: MAIN["uv"].peers[peer] for peer in ("clickhouse-array", "clickhouse")},
        also=(hlls(EVENTS, "page", "user_id"), MAIN["hll-int"]),
    ),
    "filter": replace(bitmaps(ORDERS, "dt, page"), where="event IN ('view', 'buy') AND cents > 20000"),
    "to-parquet": plain(Dataset("plain", 30_000_000, d.events), "parquet"),
    "to-csv": plain(Dataset("plain", 30_000_000, d.events), "csv"),
    "to-jsonl": plain(Dataset("plain", 30_000_000, d.events), "jsonl"),
}

WORKLOADS = MAIN | WIDE
