"""Time the library, its sliders and its commands, beside their peers, and print Markdown tables.

Each part is a file in parts/ whose `rows()` yields rows. It runs once for each number of threads,
in a new process that it shares with its peers.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

from threadpoolctl import threadpool_info

HERE = Path(__file__).parent
PARTS = sorted(path.stem for path in (HERE / "parts").glob("*.py"))
THREAD_SETTINGS = ("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")


def measure(part, report):
    """Run one part in this process."""
    rows = []
    for row in import_module(f"parts.{part}").rows():
        print(f"  {row['work']}, {row['case']}: {duration(row['seconds'])}", file=sys.stderr)
        rows.append(row)
    blas = [
        f"{Path(each['filepath']).parent.name} {each['version']} ({each.get('architecture')})"
        for each in threadpool_info()
        if each["user_api"] == "blas"
    ]
    report.write_text(json.dumps([rows, sorted(blas)]))


def choose_blas_kernel():
    """Give every OpenBLAS the kernel that numpy's picks, as SPAMS's is too old to know new CPUs."""
    os.environ.pop("OPENBLAS_CORETYPE", None)
    import numpy  # noqa: F401  (loads its BLAS)

    for library in threadpool_info():
        if library["internal_api"] == "openblas":
            os.environ["OPENBLAS_CORETYPE"] = library["architecture"]


def rows_of(part, threads):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "rows.json"
        settings = os.environ | dict.fromkeys(THREAD_SETTINGS, str(threads))
        subprocess.run([sys.executable, HERE, part, "--report", report], env=settings, check=True)
        return json.loads(report.read_text())


def duration(seconds):
    scale, unit = next(
        pair
        for pair in [(1, "s"), (1e3, "ms"), (1e6, "µs")]
        if seconds * pair[0] >= 1 or pair[0] == 1e6
    )
    return f"{seconds * scale:.3g} {unit}"


def print_table(part, runs):
    """`runs` holds the part's rows for each number of threads."""
    print(
        f"\n## {part}\n\n| Work | Case | dlkit | Gain from threads | MB | Times as fast as | Note |"
    )
    print("|---" * 7 + "|")
    ratios = defaultdict(lambda: [[] for _ in runs])
    for same in zip(*runs, strict=True):
        first, last, versus = same[0], same[-1], []
        for peer in first["peers"]:
            gains = [row["peers"][peer] / row["seconds"] for row in same]
            versus.append(f"{peer} {' / '.join(f'{gain:.3g}' for gain in gains)}")
            for kept, gain in zip(ratios[first["work"], peer], gains, strict=True):
                kept.append(gain)
        times = " / ".join(duration(row["seconds"]) for row in same)
        megabytes = "" if last["megabytes"] is None else f"{last['megabytes']:.1f}"
        cells = [first["work"], first["case"], times, f"{first['seconds'] / last['seconds']:.2f}"]
        print("|", " | ".join([*cells, megabytes, "; ".join(versus), last["note"]]), "|")
    print()
    for (work, peer), gains in ratios.items():
        means = " / ".join(f"{geometric_mean(each):.3g}" for each in gains)
        least = " / ".join(f"{min(each):.3g}" for each in gains)
        print(f"- {work} against {peer}: geometric mean {means}, least {least}", flush=True)


parser = argparse.ArgumentParser("python tests/benchmarks", description=__doc__)
parser.add_argument("parts", metavar="PART", nargs="*", help=f"{', '.join(PARTS)} (default: all)")
parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
parser.add_argument("--report", type=Path, help=argparse.SUPPRESS)
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part {', '.join(unknown)}")
if options.report:
    measure(options.parts[0], options.report)
else:
    choose_blas_kernel()
    print(f"Figures are for {' / '.join(map(str, options.threads))} thread(s).")
    for part in options.parts or PARTS:
        runs, blas = zip(*(rows_of(part, threads) for threads in options.threads), strict=True)
        print_table(part, runs)
        print(f"- BLAS: {', '.join(blas[0])}", flush=True)
