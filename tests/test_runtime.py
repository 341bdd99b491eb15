"""Threads, forks, quotas, Ctrl-C and instruction sets. Most need a process of their own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import bovw
from bovw.runtime import parallel_map, thread_count

KERNEL_TESTS = ["extract", "search", "vocabulary", "coding", "pooling", "kernels", "encoder"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def environment(**settings):
    inherited = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
    return inherited | settings


def run(code, **settings):
    command = [sys.executable, "-c", code]
    done = subprocess.run(
        command, env=environment(**settings), capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_results_keep_their_order_and_an_error_reaches_the_caller():
    with bovw.threads(3):
        assert parallel_map(lambda i: i * i, range(50)) == [i * i for i in range(50)]
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda i: 1 / (i - 20), range(50))


def test_the_error_is_the_first_items_even_if_a_later_one_fails_sooner():
    def fail(index):
        time.sleep(0.1 if index == 0 else 0)
        raise ValueError(f"item {index}")

    with bovw.threads(3), pytest.raises(ValueError, match="item 0"):
        parallel_map(fail, range(6))


def test_work_inside_a_parallel_task_stays_on_its_thread():
    with bovw.threads(3):
        assert parallel_map(lambda _: thread_count(), range(6)) == [1] * 6
        assert parallel_map(lambda _: thread_count(), range(2)) == [3] * 2


@pytest.mark.skipif(not bovw.show_config()["openmp"], reason="threadpoolctl needs OpenMP")
def test_threadpoolctl_is_obeyed_and_an_explicit_setting_wins():
    with threadpool_limits(1):
        assert thread_count() == 1
        with bovw.threads(5):
            assert thread_count() == 5
        assert thread_count() == 1


def test_a_cpu_quota_sets_the_default_and_explicit_settings_win():
    # joblib reads the container's quota; this stands in for a quota of one CPU.
    code = """
import joblib
joblib.cpu_count = lambda: 1
import bovw
print(bovw.show_config()["threads"])
with bovw.threads(3):
    print(bovw.show_config()["threads"])
"""
    assert run(code) == ["1", "3"]
    assert run(code, OMP_NUM_THREADS="2") == ["2", "3"]


@posix_only
def test_a_forked_child_can_encode():
    code = """
import os, signal, numpy as np, bovw
sets = np.random.default_rng(0).random((8, 900, 16))
with bovw.threads(2):
    encoder = bovw.Encoder(coder=bovw.LcSA(32))
    expected = encoder.fit_transform(sets)
    if os.fork() == 0:
        signal.alarm(60)
        os._exit(int((encoder.transform(sets) != expected).any()))
print(os.wait()[1])
"""
    assert run(code) == ["0"]


@posix_only
@pytest.mark.parametrize(
    "work",
    [
        "bovw.KMeans(8192, max_iter=1000).fit(X)",
        "encoder.transform([X[:1], X])",
    ],
)
def test_ctrl_c_stops_long_work_within_a_second(work):
    code = f"""
import time, numpy as np, bovw
X = np.random.default_rng(0).standard_normal((300_000, 64), dtype=np.float32)
encoder = bovw.Encoder(coder=bovw.SparseCoding(X[:8192], 0.5)).fit([X[:9]])
with bovw.threads(2):
    try:
        print("working", flush=True)
        {work}
    except KeyboardInterrupt:
        print(time.time())
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "working\n"
        time.sleep(0.7)
        sent = time.time()
        child.send_signal(signal.SIGINT)
        assert float(child.communicate(timeout=60)[0]) - sent < 1


def test_importing_the_package_is_light_and_the_best_level_is_chosen():
    code = """
import sys, bovw
print("numpy" in sys.modules)
bovw.Encoder, bovw.ImageClassifier, bovw.PatchTokens()
config = bovw.show_config()
print("torch" in sys.modules, config["simd"] == config["simd_available"][-1])
"""
    assert run(code, BOVW_SIMD="") == ["False", "False", "True"]


def test_an_unknown_level_is_refused():
    with pytest.raises(AssertionError, match="BOVW_SIMD is 'avx9'"):
        run("import bovw; bovw.show_config()", BOVW_SIMD="avx9")


@pytest.mark.parametrize("level", bovw.show_config()["simd_available"][:-1])
def test_the_kernels_pass_at_each_lower_simd_level(level):
    folders = [str(Path(__file__).parent / name) for name in KERNEL_TESTS]
    code = f"""
import sys, pytest, bovw
assert bovw.show_config()["simd"] == {level!r}
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "-k", "not patch_tokens", *{folders!r}]))
"""
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=environment(BOVW_SIMD=level),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
