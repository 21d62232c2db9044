import pytest

from tests.support.repositories import Repository
from traingen.base.diagnostics import UsageError
from traingen.commands.init import install_source
from traingen.commands.init.install_source import InstallSource, named_source, recorded_source


@pytest.mark.parametrize(
    ("text", "requirement"),
    [
        ("https://example.com/t.git@v1", "git+https://example.com/t.git@v1"),
        ("git+https://example.com:8443/t@release/1", "git+https://example.com:8443/t@release/1"),
        ("git@example.com:tools/t.git@v1", "git+ssh://git@example.com/tools/t.git@v1"),
        ("ssh://git@example.com/t.git", "git+ssh://git@example.com/t.git@abc"),
        ("file:///srv/t@v1", "git+file:///srv/t@v1"),
        ("https://example.com/t-1.tar.gz#sha256=00", "https://example.com/t-1.tar.gz#sha256=00"),
    ],
)
def test_a_named_source(monkeypatch, text, requirement):
    monkeypatch.setattr(install_source, "installed_source", lambda: InstallSource("file:///here", "abc"))
    assert named_source(text).requirement == requirement


def test_a_git_url_needs_a_commit_from_somewhere(monkeypatch):
    monkeypatch.setattr(install_source, "installed_source", lambda: None)
    with pytest.raises(UsageError, match=r"say which tag or commit of traingen to use: `--source https://e.com/t@REF`"):
        named_source("https://e.com/t")


def test_what_the_installer_recorded(tmp_path):
    record = {"url": "https://token@example.com/t.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    assert recorded_source(record) == InstallSource("https://example.com/t.git", "abc")
    wheel = tmp_path / "my wheels.whl"
    assert recorded_source({"url": wheel.as_uri(), "archive_info": {}}) is None
    wheel.touch()
    assert recorded_source({"url": wheel.as_uri(), "archive_info": {}}).local_path == wheel
    assert recorded_source({"url": tmp_path.as_uri(), "dir_info": {}}) == InstallSource(tmp_path.as_uri())


def test_a_checkout_is_named_by_its_remote_only_once_that_has_the_commit(tmp_path):
    checkout = Repository.create(tmp_path)
    checkout.commit()
    commit = checkout.git("rev-parse", "HEAD").stdout.strip()
    record = {"url": tmp_path.as_uri(), "dir_info": {"editable": True}}
    checkout.git("remote", "add", "origin", "git@example.com:tools/t.git")
    assert recorded_source(record) == InstallSource(tmp_path.as_uri(), commit)
    checkout.git("update-ref", "refs/remotes/origin/main", "HEAD")
    checkout.append("traingen.yaml", "# edit\n")
    assert recorded_source(record) == InstallSource("ssh://git@example.com/tools/t.git", commit, edited=True)
