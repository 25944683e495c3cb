import gzip
import os
import time

import numpy as np
import pytest

from fbnapp.derivatives.stamps import Stamp, State, state_of


@pytest.mark.parametrize("name", ["image.nii", "image.nii.gz"])
def test_a_change_is_told_from_a_touch_even_with_the_same_size_and_time(tmp_path, name):
    def save(content):
        path.write_bytes(gzip.compress(content, compresslevel=0, mtime=0) if name.endswith(".gz") else content)

    path, content = tmp_path / name, np.random.default_rng(0).bytes(600_000)
    save(content)
    then = Stamp.of(path).with_checksum(path)
    os.utime(path, (0, 0))
    assert state_of(path, then) is State.SAME

    time.sleep(0.02)  # the file system's clock ticks slowly
    save(content[:1000] + b"other" + content[1005:])
    os.utime(path, ns=(then.modified, then.modified))
    assert path.stat().st_size == then.size
    assert state_of(path, then) is State.CHANGED


def test_a_link_without_its_content_is_not_gone(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "dropped")
    assert state_of(link, Stamp(1, 1)) is State.UNKNOWN
    assert state_of(tmp_path / "dropped", Stamp(1, 1)) is State.GONE
