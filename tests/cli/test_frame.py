import logging
import subprocess
import sys
import warnings

import pytest

import bovw
from bovw import progress
from bovw.cli import run, terminal


def test_help_lists_the_commands_without_importing_numpy():
    script = "import sys, bovw.cli; bovw.cli.run(['--help']); assert 'numpy' not in sys.modules"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert all(f"\n  {name} " in result.stdout for name in ("train", "predict", "evaluate", "demo"))


def test_the_module_runs_and_a_wrong_option_is_one_line():
    arguments = [sys.executable, "-m", "bovw", "train", "--recipee"]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1
    assert "--recipee" in result.stderr


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (ValueError("two\nlines"), 1, "error: two lines"),
        (FileNotFoundError(2, "No such file", "a.jpg"), 1, "error: a.jpg: No such file"),
        (MemoryError(), 1, "error: MemoryError"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_failure_is_one_line_and_a_status(error, status, line, monkeypatch, capsys):
    def fail():
        raise error

    monkeypatch.setattr(bovw, "show_config", fail)
    assert run(["info"]) == status
    assert capsys.readouterr() == ("", line + "\n")


@pytest.mark.parametrize("quiet", [False, True])
def test_messages_are_single_lines_on_stderr(quiet, capsys):
    with terminal.running(quiet=quiet), progress.step("Working", 1):
        logging.getLogger("bovw.stage").info("a note")
        for _ in range(2):
            warnings.warn("a [blank] image", stacklevel=1)
    shown = "" if quiet else "Working...\na note\n"
    assert capsys.readouterr() == ("", shown + "warning: a [blank] image\n")


def test_a_terminal_gets_bars(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with terminal.running(), progress.step("Working", 7) as advance:
        advance(3)
    out, err = capsys.readouterr()
    assert not out
    assert "Working" in err
    assert "/7" in err
