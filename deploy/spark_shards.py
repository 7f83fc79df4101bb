"""Runs a doris-etl job file on a Spark cluster.

    spark-submit spark_shards.py daily_uv.yaml --work s3://scratch/daily_uv --date 2026-03-01

Spark schedules and retries the shards and the merges. Each reads its own input, so no row passes through
Spark, and the executors need no Python.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from pyspark.sql import SparkSession


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", help="the job file")
    parser.add_argument("--work", required=True, help="a folder or an s3:// URL that the driver and all executors reach")
    parser.add_argument("--date", help="the period to run (default: the last whole one)")
    parser.add_argument("--shards", help="how many tasks read the input (default: one for every 250 million rows)")
    parser.add_argument("--merges", help="how many tasks finish the keys (default: as many as shards, up to 256)")
    parser.add_argument("--task-memory", default="1GiB", help="each task's budget, outside the JVM's heap (default: 1GiB)")
    parser.add_argument("--binary", default=shutil.which("./doris-etl") or "doris-etl", help="the doris-etl to run and to ship")
    args = parser.parse_args(argv)
    if not (found := shutil.which(args.binary)):
        parser.error(f"{args.binary} is not an executable file; name one with --binary")
    args.binary = Path(found).absolute()
    return args


def here(*command: str | Path) -> bytes:
    """Runs a step on the driver and returns its output, or exits with its code."""
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def everywhere(spark: SparkSession, tasks: int, command: list[str]) -> None:
    """Runs a step in so many tasks, each of which gets its number on standard input."""
    # Spark replaces ${...} even in a literal, but not after reading its escapes.
    literal = "".join(f"\\u{ord(c):04x}" if c in "$'\\" else c for c in shlex.join(command))
    spark.sql(f"""
        SELECT TRANSFORM (id) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'
        USING '{literal}' AS (done BIGINT) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'
        FROM range(0, {tasks}, 1, {tasks})""").collect()


def run(spark: SparkSession, args: argparse.Namespace) -> None:
    given = [f"--{name}={value}" for name in ("work", "date", "shards", "merges") if (value := getattr(args, name))]
    plan = json.loads(here(args.binary, "shard", "plan", "--json", *given, "--", args.job))
    spark.sparkContext.addFile(str(args.binary))
    flags = [*plan["step_flags"], f"--memory={args.task_memory}", f"--workers={spark.conf.get('spark.task.cpus', '1')}"]
    for step, tasks in ("run", plan["shards"]), ("merge", plan["merges"]):
        spark.sparkContext.setJobDescription(f"doris-etl shard {step}")
        everywhere(spark, tasks, [f"./{args.binary.name}", "shard", step, *flags])
    here(args.binary, "shard", "finish", *plan["step_flags"], "--", args.job)


if __name__ == "__main__":
    arguments = parse(sys.argv[1:])
    with SparkSession.builder.appName(f"doris-etl {Path(arguments.job).stem}").getOrCreate() as session:
        run(session, arguments)
