import csv
import errno
import os
import stat
import subprocess
import sys

import pytest

from bovw.io.output import atomic_write, check_writable, is_partial, write_csv


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="model: No space"), atomic_write(path) as file:
        file.write(b"new")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_a_kill_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    script = (
        "import os, sys; from bovw.io.output import atomic_write\n"
        "with atomic_write(sys.argv[1]) as file: file.write(b'new'); file.flush(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == b"old"
    assert [is_partial(file.name) for file in sorted(tmp_path.iterdir())] == [True, False]


def test_permissions_are_ordinary_or_kept_and_links_stay_links(tmp_path):
    plain, path, link = tmp_path / "plain", tmp_path / "out", tmp_path / "link"
    plain.touch()
    write_csv([["a"]], path)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    link.symlink_to(path)
    write_csv([["b"]], link)
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("b\n", 0o600)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_csv([["a"]], pipe)
    assert os.read(reader, 10) == b"a\n"
    os.close(reader)


@pytest.mark.parametrize(("name", "cause"), [(".", "is a folder"), ("gone/out", "no folder")])
def test_an_unwritable_path_is_refused(tmp_path, name, cause):
    with pytest.raises(OSError, match=f"cannot write .*{cause}"):
        check_writable(tmp_path / name)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+cmd", "-1+2", "@SUM(A1)", " =1", "\tx", "-inf"]
    plain = ["-1", "+2.5", "-1e-3", "a=b", "é,猫", "a\r=b", -0.5]
    write_csv([formulas, plain], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [[f"'{cell}" for cell in formulas], list(map(str, plain))]
