"""Run the benchmarks and write their page."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from benchmarks import page
from benchmarks.harness import Section, Settings, Unavailable

# Each topic is a module whose BENCHMARKS lists functions from Settings to a Section.
TOPICS = (
    "real",
    "placebos",
    "estimation",
    "direction",
    "discovery",
    "series",
    "hidden",
    "effects",
    "root_causes",
    "exact",
    "reading",
    "scale",
    "timing",
    "report",
)
DOCS = Path(__file__).parent.parent / "docs"


def _benchmarks() -> dict[str, Callable[[Settings], Section]]:
    found = {}
    for topic in TOPICS:
        module = import_module(f"benchmarks.{topic}")
        found |= {f"{topic}.{run.__name__}": run for run in module.BENCHMARKS}
    return found


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="topics or topic.benchmark; all by default")
    parser.add_argument("--data", type=Path, default=os.environ.get("CAUSALGAUGE_DATA"))
    parser.add_argument("--quick", action="store_true", help="small runs; leaves the page alone")
    parser.add_argument("--jobs", type=int, default=-1, help="processes for repeated cases")
    options = parser.parse_args()
    benchmarks = _benchmarks()
    if unknown := set(options.names) - set(benchmarks) - set(TOPICS):
        parser.error(f"no benchmark {', '.join(unknown)}; choose from {', '.join(benchmarks)}")
    with tempfile.TemporaryDirectory() as scratch:
        figures = Path(scratch) if options.quick else DOCS / "figures"
        settings = Settings(options.data, options.quick, options.jobs, figures)
        for name, run in benchmarks.items():
            if options.names and not {name, name.split(".")[0]} & set(options.names):
                continue
            try:
                text = page.markdown(name, run(settings))
            except Unavailable as reason:
                print(f"Skipped {name}: {reason}.", file=sys.stderr)
                continue
            print(text, end="\n\n", flush=True)
            if not options.quick:
                page.update(DOCS / "benchmarks.md", name, text, list(benchmarks))


if __name__ == "__main__":
    main()
