import os

from ansible_collections.slurmward.policy.plugins.module_utils.conf_files import collect
from ansible_collections.slurmward.policy.plugins.module_utils.conf_syntax import MAX_BYTES
from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster.conf import SlurmConf


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return str(folder / "slurm.conf")


def test_includes_and_companions_are_read_byte_for_byte(tmp_path):
    contents = {
        "slurm.conf": b"ClusterName=Lab # \xe9\r\nInclude %c.conf\r\n",
        "lab.conf": b"Include d/a.conf\n",
        "d/a.conf": b"",
        "gres.conf": b"Include gpus.conf\n",
        "gpus.conf": b"Name=gpu",
    }
    files, unread = collect(write(tmp_path, {**contents, "slurmdbd.conf": b"StoragePass=x", "other.conf": b""}))
    assert {path: text.encode("utf-8", "surrogateescape") for path, text in files.items()} == {
        str(tmp_path / name): content for name, content in contents.items()
    }
    assert unread == {}


def test_what_cannot_be_read_is_explained(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("slurmdbd.conf")
    path = write(
        tmp_path,
        {"slurm.conf": b"Include gone\nInclude pipe\nInclude link\nInclude big\n", "slurmdbd.conf": b"x", "big": b""},
    )
    os.truncate(tmp_path / "big", MAX_BYTES + 1)
    files, unread = collect(path)
    assert list(files) == [path]
    for name, cause in {"gone": "No such file", "pipe": "regular", "link": "password", "big": "64 MiB"}.items():
        assert cause in unread[str(tmp_path / name)]


def test_offline_an_absolute_include_is_found_in_the_folder(tmp_path):
    (tmp_path / "repo").mkdir()
    write(tmp_path, {"outside.conf": b"KillWait=9\n"})
    main = f"Include /etc/slurm/d/a.conf\nInclude {tmp_path}/outside.conf\n".encode()
    path = write(tmp_path / "repo", {"slurm.conf": main, "d/a.conf": b"KillWait=1\n", "a.conf": b"KillWait=2\n"})
    conf = SlurmConf(collect(path, offline=True)[0], path, offline=True)
    assert conf.get("KillWait")[1:] == ("1", (str(tmp_path / "repo/d/a.conf"), 1))
    assert [(problem.kind, problem.location.line) for problem in conf.problems] == [("include", 2)]


def test_a_loop_through_a_link_ends(tmp_path):
    path = write(tmp_path, {"slurm.conf": b"Include again.conf\n"})
    (tmp_path / "again.conf").symlink_to("slurm.conf")
    (problem,) = SlurmConf(collect(path)[0], path).problems
    assert "loop" in problem.message
