"""``sb3-lunar study``."""

import argparse
import sys


def main(command: str, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        f"sb3-lunar {command}", description="Train and score a grid of agents, and report."
    )
    parser.add_argument("file", help="a study's YAML file, or a ready study's name, such as quick")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder; finished runs in it are kept")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-j", "--jobs", type=int, metavar="N", help="local processes (default: one per core)")
    where.add_argument("--scheduler", metavar="tcp://HOST:PORT", help="a Dask scheduler to work on")
    args = parser.parse_args(arguments)
    try:
        from sb3_lunar.study.runner import run_study

        result = run_study(args.file, args.output, args.jobs, args.scheduler)
    except KeyboardInterrupt:
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
    print(f"The report is {result.report}")
    if result.failures:
        sys.exit("\n".join(["These failed:", *result.failures]))
