"""Under pytest-benchmark: ``pytest bench --data=FOLDER -k "not breadth and not deep"``."""

import pytest

from bench.race import all_races, best_times, equal_threads

RACES = all_races()


@pytest.mark.parametrize("name", RACES)
def test_ratio_to_fastest_peer_meets_target(name, corpus, benchmark):
    race = RACES[name](corpus)
    with equal_threads(race.threads):
        peers = best_times(race.peers)
        benchmark.pedantic(race.ours, rounds=5)
    ratio = race.ratio(benchmark.stats["min"], min(peers.values()))
    benchmark.extra_info.update(peers=peers, ratio=ratio, target=race.target)
    print(f"{name}: {ratio:.3g}x the fastest peer; the target is {race.target:.3g}x")
    assert ratio >= race.target
