"""Writes the sample ledger of format 1 from its description, without the Go code.

The sample stands for ledgers in users' hands: add a new one for a new format, and
never change this one.
"""

import base64
import gzip
import hashlib
import json
from pathlib import Path


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def line(step: int, run: int, record: dict[str, object], *files: str) -> bytes:
    rest = f"{step} {'OWNER' if step else '-'} 1 {run} {json.dumps(record)}".encode()
    if files:
        text = "".join(f"{file}\n" for file in files).encode()
        rest += b"\t" + base64.b64encode(gzip.compress(text, mtime=0))
    return b"%08x %s\n" % (crc32c(rest), rest)


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def progress(batches: int, rows: int, digest: int) -> dict[str, object]:
    return {"batches": batches, "rows": rows, "digest": str(digest)}


def begun(number: int, started: str, day: str, **more: object) -> dict[str, object]:
    return {
        "run": number,
        "state": "open",
        "started": started,
        "updated": started,
        "definition": {"columns": "dt, users=to_bitmap(id)", "where": ["id > 0", ""], "timezone": "UTC"},
        "files": 1,
        "under": f"/lake/dt={day}/",
        "label": f"etl_page_uv_{number:04x}",
        "via": "stream",
        "batch_bytes": 10 << 30,
        **more,
    }


def done(run: dict[str, object], loaded: dict[str, object], partition: int) -> dict[str, object]:
    return run | {"state": "done", "loaded": loaded, "partitions": {"p20260301": {"id": partition, "version": 2}}}


DAILY = {"job": "daily", "target": "uv"}
FIRST = begun(1, "2026-03-02T02:30:00Z", "2026-03-01", **DAILY, period="2026-03-01")
SECOND = begun(2, "2026-03-02T09:00:00Z", "2026-03-01", overwrite="2026-03-01")
THIRD = begun(3, "2026-03-03T02:30:00Z", "2026-03-02", **DAILY, period="2026-03-02", label="etl_page_uv_00ff", generation=2)
ALL = progress(1, 8000, 2**64 - 1)
PENDING = {
    "loaded": progress(1, 10000, 6),
    "pending": progress(2, 12000, 7) | {"last": True, "transaction": 4021, "witness": "etl_claim_0123456789abcdef_8"},
}
OLD, NEW = '"/lake/dt=2026-03-01/part-0.parquet"', r'"/lake/dt=2026-03-01/\xff\n\u5317.parquet"'

LINES = [
    line(0, 0, {"place": {"table": "dw.page_uv", "addresses": ["fe:8030", "fe:9030"], "shared": True}}),
    line(1, 1, FIRST, f"800 abc 0 {OLD}"),
    line(2, 1, FIRST | {"pending": ALL | {"last": True, "transaction": 4001}}),
    line(3, 1, done(FIRST, ALL, 10101)),
    line(4, 2, SECOND, f"1000 fedcba9876543210 0 {NEW}", f"-1 0 0 {OLD}"),
    line(5, 2, done(SECOND, progress(1, 7990, 5), 10202) | {"state": "replacing"}),
    line(6, 2, done(SECOND, progress(1, 7990, 5), 10202)),
    line(0, 0, {"stamps": "/lake/"}, f"1000 fedcba9876543210 9 {NEW}"),
    line(7, 3, THIRD, '10 1 2 "/lake/dt=2026-03-02/part-0.parquet"'),
    line(8, 3, THIRD | PENDING),
    line(9, 3, THIRD | PENDING | {"state": "in doubt"}),
    line(0, 0, {"failure": DAILY | {"period": "2026-03-02", "error": "outcome in doubt", "at": "2026-03-04T02:30:00Z"}}),
]

folder = Path(__file__).parent / "format1" / "ledger"
folder.mkdir(parents=True, exist_ok=True)
name = f"dw.page_uv-{short_digest('dw.page_uv')}-{short_digest('fe:8030 fe:9030')}.log"
(folder / name).write_bytes(b"".join(LINES))
