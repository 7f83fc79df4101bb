"""Times doris-etl beside its peers, each as a whole process, and checks its answers against DuckDB's.

Run it with the Python that bench/install prints. It needs GNU time. It prints a Markdown table.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import peers
from workloads import MAIN, WIDE, WORKLOADS, Workload

US = "doris-etl"


@dataclass(frozen=True, order=True)
class Result:
    seconds: float
    mib: float


def typical(results: list[Result]) -> Result:
    return Result(statistics.median(r.seconds for r in results), max(r.mib for r in results))


def named(names: list[str]) -> list[str]:
    return [name for group in names for name in {"main": [*MAIN], "wide": [*WIDE]}.get(group, [group])]


def measure(command: list[str], timeout: float | None = None) -> Result | None:
    """Runs a command. It gives None if that took longer than the timeout."""
    with tempfile.NamedTemporaryFile("r") as peak:
        limit = ["timeout", str(timeout)] if timeout else []
        start = time.perf_counter()
        done = subprocess.run(["time", "-f", "%M", "-o", peak.name, *limit, *command], capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if timeout and done.returncode == 124:
            return None
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed: {done.stderr[-1000:]}")
        return Result(seconds, int(peak.read()) / 1024)


def command(who: str, name: str, workload: Workload, folder: Path, out: Path, binary: str) -> list[str]:
    if workload.after:
        earlier = out.parent / f"{who}-input"
        earlier.mkdir()
        measure(command(who, name, workload.after, folder, earlier / "earlier.parquet", binary))
        folder = earlier
    if who != US:
        return peers.command(who, name, workload, folder, out)
    if workload.also:
        targets = [{"columns": each.columns, "output": str(path)} for each, path in workload.results(out)]
        job = out.with_name("job.yaml")
        job.write_text(json.dumps({"name": "race", "source": {"paths": [str(folder)]}, "targets": targets}))
        return [binary, "run", str(job), "--state-dir", str(out.parent)]
    flags = {"--columns": workload.columns, "--where": workload.where, "-o": str(out)}
    return [binary, "build", str(folder), *(word for flag in flags.items() if flag[1] for word in flag)]


def check(workload: Workload, folder: Path, built: Path, binary: str) -> None:
    """Exits unless what was built agrees with DuckDB's own result."""
    connection = peers.connect(workload, folder)
    if workload.check is None:
        digest = "SELECT count(*), sum(hash(dt::DATE, page, user_id::BIGINT)) FROM "
        right = connection.sql(f"{digest} input").fetchall() == connection.sql(f"{digest} '{built}'").fetchall()
    else:
        ours, theirs = workload.check
        numbers, keys = built.with_name("numbers.parquet"), "".join(f"{key}, " for key in workload.keys)
        measure([binary, "build", str(built), "--columns", f"{keys}n={ours}", "-o", str(numbers)])
        source = "" if "FROM" in theirs else "FROM input"
        same = " AND ".join([f"want.{key} IS NOT DISTINCT FROM got.{key}" for key in workload.keys] or ["true"])
        right = connection.sql(f"""
            WITH want({keys}n) AS ({theirs} {source} {peers.clauses(workload)})
            SELECT bool_and(coalesce(abs(want.n - got.n) <= {workload.tolerance} * want.n, false))
               AND count(*) = (SELECT count(*) FROM want)
            FROM want FULL JOIN '{numbers}' AS got ON {same}""").fetchall() == [(True,)]
    if not right:
        sys.exit(f"wrong result for {workload.columns}")


def race(name: str, args: argparse.Namespace, scratch: Path) -> float:
    """Prints a workload's row, and returns how many times faster doris-etl is than the best peer."""
    workload = WORKLOADS[name]
    folder = workload.data.write(args.dir, args.scale, args.seed)
    outputs = {who: scratch / f"{'ours' if who == US else 'theirs'}.{workload.suffix}" for who in [*workload.peers, US]}
    commands = {who: command(who, name, workload, folder, out, args.binary) for who, out in outputs.items() if who not in args.skip}
    runs: dict[str, list[Result]] = {who: [] for who in commands}
    for _ in range(args.runs):
        for who in list(commands):
            outputs[who].unlink(missing_ok=True)
            # A peer that takes twice as long as another is out of the race.
            best = min((r.seconds for peer, results in runs.items() if peer != US for r in results), default=None)
            if result := measure(commands[who], 2 * best if best and who != US else None):
                runs[who].append(result)
            else:
                del commands[who]
    for each, built in workload.results(outputs[US]):
        check(each, folder, built, args.binary)
    ours = typical(runs.pop(US))
    theirs, peer = min((typical(results), who) for who, results in runs.items() if results)
    print(f"| {name} | {ours.seconds:.2f} | {theirs.seconds:.2f} | {peer} | {theirs.seconds / ours.seconds:.1f} "
          f"| {ours.mib:.0f} | {theirs.mib:.0f} |", flush=True)
    return theirs.seconds / ours.seconds


def common_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, help="where the generated input is kept")
    parser.add_argument("names", nargs="*", default=["main"], help=f"main, wide, or some of: {', '.join(WORKLOADS)}")
    parser.add_argument("--binary", type=os.path.abspath, default="doris-etl")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor for the number of rows")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    return parser


def main() -> None:
    parser = common_parser(__doc__)
    parser.add_argument("--need", type=float, default=0, help="exit 1 below this speed-up")
    parser.add_argument("--skip", action="append", default=[], help="a peer to leave out")
    args = parser.parse_intermixed_args()
    print("| Workload | doris-etl, s | Best peer, s | Which | Times as fast | doris-etl, MiB | Peer, MiB |\n|---|--:|--:|---|--:|--:|--:|")
    speedups = []
    for name in named(args.names):
        with tempfile.TemporaryDirectory() as scratch:
            speedups.append(race(name, args, Path(scratch)))
    print(f"\nGeometric mean: {statistics.geometric_mean(speedups):.1f} times as fast.")
    sys.exit(min(speedups) < args.need)


if __name__ == "__main__":
    main()
