from contextlib import nullcontext

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from bovw import SignatureStore, progress


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    options["local_directory"] = tmp_path_factory.mktemp("dask")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_what_workers_meet_reaches_the_user(tmp_path, data, model, client):
    (data / "30.npy").write_bytes(b"")
    np.save(data / "35.npy", np.zeros((5, 5, 4)))
    options = {"scheduler": client, "chunk_size": 8}
    with pytest.raises(ValueError, match=r"cannot read .*30\.npy"):
        SignatureStore.encode(model, data, tmp_path / "store", **options)
    with pytest.warns(UserWarning, match=r"35\.npy is blank"):
        store = SignatureStore.encode(model, data, tmp_path / "store", on_error="skip", **options)
    assert (len(store), list(store.skipped)) == (39, [str(data / "30.npy")])


def test_with_a_worker_killed_the_store_is_the_same(tmp_path, data, model, client, contents):
    victim = psutil.Process(client.cluster.workers[0].pid)
    done = []

    def advance(units):
        done.append(units)
        if len(done) == 3:
            victim.kill()

    with progress.listen(lambda *_: nullcontext(advance)):
        address = client.scheduler.address
        SignatureStore.encode(model, data, tmp_path / "shared", scheduler=address, chunk_size=1)
    assert len(done) == 40
    SignatureStore.encode(model, data, tmp_path / "alone", chunk_size=1)
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")
