"""What makes a run quick mustn't change what it says."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.slurmward.policy.plugins.module_utils.errors import SlurmwardError
from ansible_collections.slurmward.policy.plugins.plugin_utils.meanwhile import Meanwhile
from ansible_collections.slurmward.policy.plugins.plugin_utils.runs.session import Session

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(("padding", "host_calls"), [(0, 0), (100_000, 1)])
def test_a_fault_in_the_policy_is_reported_before_the_hosts(tmp_path, monkeypatch, padding, host_calls):
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    policy = tmp_path / "policy.yml"
    policy.write_text("version: 1\nqos: {normal: {max_wal: 1h}}\n" + "#" * padding)
    meanwhile, calls = Meanwhile(), []

    def call_host(request):
        calls.append(request)
        meanwhile.start()
        meanwhile.finish()
        return {"error": "the host is away"}

    session = Session({"policy": [str(policy)]}, call_host, meanwhile=meanwhile.add)
    with pytest.raises(SlurmwardError, match=r"policy\.yml:2: max_wal"):
        session.policy_and_cluster()
    assert len(calls) == host_calls


def test_an_audit_leaves_the_engines_bytecode_for_the_next(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment |= {"PYTHONPYCACHEPREFIX": str(tmp_path), "LC_ALL": "C.UTF-8"}
    variables = "slurmward_snapshot=examples/demo/snapshot.json slurmward_fail_on=never"
    command = [sys.executable, "-m", "ansible", "playbook", "playbooks/audit.yml", "-e", variables]
    subprocess.run(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    assert list(tmp_path.rglob("plugin_utils/rules/cap_escape.*.pyc"))
