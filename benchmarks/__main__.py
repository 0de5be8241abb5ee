"""Runs the workloads, checks that the answers agree, and writes the tables."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

from benchmarks import ensembles, growth, networks, trees, width
from benchmarks.setting import WHERE, Setting

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
WORKLOADS: dict[str, Callable[[Setting], str]] = {
    "1": networks.subset_minimal,
    "2": networks.smallest,
    "3": networks.mnist,
    "4": networks.closest,
    "5": networks.wide_and_deep,
    "6": trees.every_path,
    "7": ensembles.boosted_reasons,
    "8": ensembles.boosted_l1,
    "9": ensembles.boosted_linf,
    "10": ensembles.forest_reasons,
    "11": ensembles.forest_contrasts,
    "12": ensembles.production,
    "13": trees.start_up,
    "14": trees.portfolio,
    "table1": networks.table_1,
    "growth": growth.features_and_trees,
    "queries": width.queries,
    "backends": width.back_ends,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=WHERE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("folder", type=Path, nargs="?", help="the data; tables go to docs/")
    data.add_argument("--quick", action="store_true", help="on bundled data, without the peers")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS, metavar="N")
    parser.add_argument("--patience", type=float, default=30, help="seconds for one row")
    options = parser.parse_args()
    setting = Setting(options.folder, options.patience)
    for name in options.only:
        table = WORKLOADS[name](setting)
        if setting.quick:  # its data and peers are stand-ins, so its figures mean nothing
            print(f"Workload {name} runs, and its answers agree.", flush=True)
        else:
            print(f"Workload {name}\n\n{table}", flush=True)
            opening, closing = f"<!-- workload {name} -->\n", "<!-- end -->"
            before, _, rest = PAGE.read_text(encoding="utf-8").partition(opening)
            after = rest.partition(closing)[2]
            PAGE.write_text(f"{before}{opening}\n{table}\n{closing}{after}", encoding="utf-8")


if __name__ == "__main__":
    main()
