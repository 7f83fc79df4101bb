"""Runs workloads with room and under a memory budget, and checks that the bytes are the same.

Run it with the Python that bench/install prints. It needs GNU time. It prints a Markdown table.
"""

import argparse
import filecmp
import statistics
import sys
import tempfile
from pathlib import Path

from race import US, Result, command, common_parser, measure, named, typical
from workloads import WORKLOADS


def compare(name: str, args: argparse.Namespace, scratch: Path) -> Result:
    """Prints a workload's row, and returns its result under the budget."""
    workload = WORKLOADS[name]
    folder = workload.data.write(args.dir, args.scale, args.seed)
    out, kept = scratch / f"out.{workload.suffix}", scratch / "kept"
    build = command(US, name, workload, folder, out, args.binary)
    samples: tuple[list[Result], list[Result]] = ([], [])
    for _ in range(args.runs):
        for results, flags in zip(samples, ([], ["--memory", f"{args.mib}MiB"]), strict=True):
            results += filter(None, [measure(build + flags)])
            if not kept.exists():
                out.rename(kept)
                continue
            if not filecmp.cmp(out, kept, shallow=False):
                sys.exit(f"{name} gives other bytes with {flags}")
            out.unlink()
    roomy, tight = map(typical, samples)
    slower = statistics.median(b.seconds / a.seconds for a, b in zip(*samples, strict=True))
    print(f"| {name} | {roomy.seconds:.2f} | {roomy.mib:.0f} | {tight.seconds:.2f} | {tight.mib:.0f} | {slower:.1f} |", flush=True)
    return tight


def main() -> None:
    parser = common_parser(__doc__)
    parser.add_argument("--mib", type=int, default=256, help="the budget")
    args = parser.parse_intermixed_args()
    print(f"| Workload | With room, s | MiB | In {args.mib} MiB, s | MiB | Times as long |\n|---|--:|--:|--:|--:|--:|")
    peaks = []
    for name in named(args.names):
        with tempfile.TemporaryDirectory() as scratch:
            peaks.append(compare(name, args, Path(scratch)).mib)
    bound = 1.25 * args.mib + 64
    print(f"\nThe highest peak is {max(peaks):.0f} MiB, and the bound {bound:.0f}.")
    sys.exit(max(peaks) > bound)


if __name__ == "__main__":
    main()
