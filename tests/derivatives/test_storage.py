"""Locks and write errors."""

import errno
import fcntl
import logging
import os
import threading

import pytest

from fbnapp.derivatives import storage
from fbnapp.errors import InputError


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        (errno.ENOSPC, "Free some space"),
        (errno.EDQUOT, "larger quota"),
        (errno.EACCES, "Get permission"),
        (errno.EROFS, "Mount it"),
        (errno.EIO, "Try again"),
    ],
)
def test_advice_fits_the_write_error(tmp_path, code, advice):
    with pytest.raises(InputError, match=advice) as caught, storage.writing(tmp_path):
        raise OSError(code, os.strerror(code))
    assert ("Free some space" in str(caught.value)) == (code == errno.ENOSPC)


@pytest.mark.parametrize(("name", "advice"), [("x" * 300, "shorter names"), ("file/a/b", "Move the file")])
def test_advice_fits_a_path_that_cannot_be(tmp_path, name, advice):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=advice):
        storage.write(tmp_path / name, "text")


def test_a_wait_names_the_lock_at_once(tmp_path, monkeypatch):
    said, told, entered = [], threading.Event(), threading.Event()
    handler = logging.Handler()
    handler.emit = lambda record: (said.append(record.getMessage()), told.set())
    logger = logging.Logger("locks")
    logger.addHandler(handler)
    monkeypatch.setattr(storage, "logger", logger)

    def second_job():
        with storage.locked(tmp_path, "part"):
            entered.set()

    with storage.locked(tmp_path, "part"):
        threading.Thread(target=second_job).start()
        assert told.wait(10)
        assert not entered.is_set()
    assert entered.wait(10)
    assert str(tmp_path / ".locks/part") in said[0]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_locks_work_and_a_left_one_can_be_deleted(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(storage, "_SECONDS_TO_WAIT_WITHOUT_FLOCK", 0.1)
    held = tmp_path / ".locks/part.held"
    with storage.locked(tmp_path, "part"):
        left_by_a_killed_job = held.read_bytes()
    assert not held.exists()

    held.write_bytes(left_by_a_killed_job)
    with pytest.raises(InputError, match=r"part\.held: .* delete this file"), storage.locked(tmp_path, "part"):
        pass
    held.unlink()
    with storage.locked(tmp_path, "part"):
        assert held.exists()
