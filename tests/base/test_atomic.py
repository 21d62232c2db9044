import pytest

from traingen.base.atomic import write_atomically


def test_a_file_keeps_its_permissions_and_folders_are_made(tmp_path):
    old, new = tmp_path / "old", tmp_path / "a/new"
    old.touch(0o700)
    write_atomically({old: b"1", new: b"2"})
    assert (old.read_bytes(), old.stat().st_mode & 0o777, new.read_bytes()) == (b"1", 0o700, b"2")
    assert sorted(tmp_path.rglob("*")) == [new.parent, new, old]


def test_a_failure_leaves_nothing_behind(tmp_path):
    old = tmp_path / "old"
    old.write_bytes(b"0")
    with pytest.raises(OSError, match="old is not a folder") as raised:
        write_atomically({old: b"1", tmp_path / "a/new": b"2", old / "x": b"3"})
    assert raised.value.filename == old / "x"
    assert (list(tmp_path.iterdir()), old.read_bytes()) == ([old], b"0")
