"""A store has one writer at a time, and any number of readers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bovw
from bovw import Encoder, HardAssignment, ImageClassifier, SignatureStore
from bovw.cli import run
from bovw.io.datasets import find_inputs
from bovw.pipeline import stored

BUSY = "another run is writing the store"
STALLED_WRITER = """
import contextlib, sys, bovw, bovw.progress
model, data, store = sys.argv[1:]
with bovw.progress.listen(lambda *_: contextlib.nullcontext(lambda _: input("writing\\n"))):
    bovw.SignatureStore.encode(bovw.load(model), data, store, chunk_size=8)
"""


def test_a_writer_keeps_out_writers_but_not_readers_until_it_is_killed(
    tmp_path, data, model, make_model, contents, capsys
):
    folder, file, last = tmp_path / "store", tmp_path / "model.bovw", find_inputs(data)[-3:]
    bovw.save(model, file)
    SignatureStore.encode(model, last, folder)
    command = [sys.executable, "-c", STALLED_WRITER, file, data, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline().strip() == b"writing"
            before = contents(folder / "chunks")
            assert run(["encode", str(file), str(data), "-o", str(folder)]) != 0
            assert BUSY in capsys.readouterr().err
            for other, files in [(model, last[:1]), (make_model(), data)]:
                with pytest.raises(OSError, match=BUSY):
                    SignatureStore.encode(other, files, folder)
            with pytest.raises(OSError, match=BUSY):
                ImageClassifier(Encoder(coder=HardAssignment(8))).fit(last, [0, 1, 1], store=folder)
            assert contents(folder / "chunks") == before
            assert SignatureStore(folder, model).search(last[:1], top=1).paths == [last[:1]]
        finally:
            writer.kill()
    for place in (folder, tmp_path / "fresh"):
        SignatureStore.encode(model, data, place, chunk_size=8)
    assert contents(folder) == contents(tmp_path / "fresh")


def test_training_holds_the_store_while_it_learns_the_vocabulary(
    tmp_path, data, model, monkeypatch
):
    folder, fit_encoders = tmp_path / "store", stored.fit_encoders

    def encode_on_another_thread():
        with ThreadPoolExecutor(1) as other:
            return other.submit(SignatureStore.encode, model, data, folder).result()

    def meddle(*arguments):
        with pytest.raises(OSError, match=BUSY):
            encode_on_another_thread()
        fit_encoders(*arguments)

    monkeypatch.setattr(stored, "fit_encoders", meddle)
    classifier = ImageClassifier(Encoder(coder=HardAssignment(8)))
    classifier.fit(find_inputs(data), np.arange(40) % 2, store=folder)
    with pytest.raises(ValueError, match="another model"):  # and so no longer locked
        encode_on_another_thread()
