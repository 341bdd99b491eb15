import pytest

from bovw import memory


def test_what_cannot_fit_is_refused_with_its_size_and_a_remedy():
    memory.require_memory(20_000_000, "a small matrix", "use fewer")
    with pytest.raises(MemoryError, match=r"a matrix would take 5\.0 PB .*; use fewer"):
        memory.require_memory(5 * 10**15, "a matrix", "use fewer")


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(memory, "_CGROUP_LIMITS", [limit])
    limit.write_text("max\n")
    assert memory.available_memory() > 1_000_000
    limit.write_text("1000000\n")
    assert memory.available_memory() == 0
