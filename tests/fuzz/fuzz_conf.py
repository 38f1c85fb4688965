"""Coverage-guided fuzzing of the config parsers and editors. It needs `pip install atheris`.

PYTHONPATH=collections:. python tests/fuzz/fuzz_conf.py -max_total_time=300 -timeout=20
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

from tests.site_generator import Site

with atheris.instrument_imports(include=["ansible_collections"]):
    from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster import conf as parser
    from ansible_collections.slurmward.policy.plugins.plugin_utils.cluster import hostlist

NAMES = ("/s/slurm.conf", "/s/gres.conf", "/s/a")
SEPARATOR = "\x01"


def edit(conf):
    assert conf.with_settings({"MailDomain": "a #b"}).value("MailDomain") == "a #b"
    assert conf.with_settings({"KillWait": None}).get("KillWait") is None
    assert "gpu" in conf.with_partition("gpu", {"MaxTime": "5"}).partitions
    assert list(conf.with_nodes(list(conf.nodes)[1:3], {"Weight": "9"}).nodes) == list(conf.nodes)
    conf.gres.retyped_files(lambda node, _line: node[-1:], lambda _line: ["a1", "a2"])


def one_input(data):
    text = data.decode("utf-8", "surrogateescape")
    parser.parse_gres(text[:200])
    with contextlib.suppress(hostlist.HostlistError):
        hostlist.expand(text[:60])
    conf = parser.SlurmConf(dict(zip(NAMES, text.split(SEPARATOR), strict=False)), NAMES[0])
    problems = conf.problems + conf.gres.problems
    for name in conf.partitions:
        conf.partition_nodes(name)
    for name in list(conf.nodes)[:20]:
        parser.parse_gres(conf.nodes[name].value("Gres"))
        conf.gres.lines_for(name)
    if not problems:
        with contextlib.suppress(parser.EditError):
            edit(conf)


def main():
    with tempfile.TemporaryDirectory() as corpus:
        for seed in range(60):
            files = Site(seed).files
            if len(files) == 2:
                Path(corpus, str(seed)).write_text(files["slurm.conf"] + SEPARATOR + files["gres.conf"])
        Path(corpus, "include").write_text(
            f"ClusterName=a\nInclude %c\n{SEPARATOR}Name=gpu\n{SEPARATOR}NodeName=n[1-3]"
        )
        atheris.Setup([*sys.argv, corpus], one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
