"""Print bovw's speed beside its peers: ``python -m bench.speed FOLDER_OF_JPEGS``."""

import re
import time
from pathlib import Path
from typing import Annotated

import typer

from bench.corpus import Corpus
from bench.race import all_races, best_times, equal_threads


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def main(
    folder: Path,
    only: Annotated[str, typer.Option(help="Races whose name matches this.")] = "^(?!breadth|deep)",
    cpu_time: Annotated[bool, typer.Option(help="Count CPU time, on a busy machine.")] = False,
) -> None:
    """Exit with 1 if a ratio is under its target."""
    clock = time.process_time if cpu_time else time.perf_counter
    missed = False
    print("| Work | Per | bovw | Fastest peer | Ratio | Target | Goal | Note |")
    print("|---|---|---|---|---|---|---|---|")
    for name, setup in all_races().items():
        if not re.search(only, name):
            continue
        race = setup(Corpus(folder))
        with equal_threads(race.threads):
            times = best_times({"bovw": race.ours, **race.peers}, clock=clock)
        ours = times.pop("bovw")
        peer = min(times, key=times.__getitem__)
        ratio = race.ratio(ours, times[peer])
        missed |= ratio < race.target
        cells = (
            name,
            race.unit,
            duration(ours / race.units),
            f"{peer} {duration(ratio * ours / race.units)}",
            f"{ratio:.3g}x" + (" MISSED" if ratio < race.target else ""),
            f"{race.target:.3g}x",
            f"{race.goal:.3g}x" if race.goal else "",
            race.note,
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    raise typer.Exit(int(missed))


if __name__ == "__main__":
    typer.run(main)
