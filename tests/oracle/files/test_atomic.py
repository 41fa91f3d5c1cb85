"""An output keeps the mode of the file that it replaces, and leaves nothing else behind."""

import os
import signal
import subprocess
import sys

import pytest

from mmaspec.files.atomic import atomic_write


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755, 0o444])
def test_the_mode_is_kept_and_never_wider_on_the_way(tmp_path, mode):
    path = tmp_path / "D.npy"
    path.write_bytes(b"old")
    path.chmod(mode)
    with atomic_write(path) as file:
        file.write(b"new")
        assert not os.fstat(file.fileno()).st_mode & 0o077
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", mode)


def test_a_new_file_has_the_usual_mode_and_signals_are_left_as_they_were(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    (tmp_path / "usual").touch()
    with atomic_write(tmp_path / "new"):
        pass
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert signal.getsignal(signal.SIGTERM) == before


ENDED = """
import signal, sys
from mmaspec.files.atomic import atomic_write
signal.signal(int(sys.argv[1]), signal.SIG_DFL)
with atomic_write("old") as outer, atomic_write("new") as inner:
    signal.raise_signal(int(sys.argv[1]))
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing(tmp_path, number):
    (tmp_path / "old").write_text("old")
    ended = subprocess.run([sys.executable, "-c", ENDED, str(number)], cwd=tmp_path, timeout=300)
    assert ended.returncode == -number
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "old"}
