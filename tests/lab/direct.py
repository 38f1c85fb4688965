"""Drives the engine against a lab without Ansible, for tests that need many runs or a fault at one step."""

import json
from importlib import import_module
from pathlib import Path

from ansible_collections.slurmward.policy.plugins.module_utils.errors import SlurmwardError
from ansible_collections.slurmward.policy.plugins.plugin_utils.report import terminal
from tests.sessions import session_for

RUNS = "ansible_collections.slurmward.policy.plugins.plugin_utils.runs"
HOST_CODE = {path.name: path.read_text() for path in (Path(__file__).parents[2] / "plugins/module_utils").glob("*.py")}
SERVER = """
import json, os, sys
message = json.load(sys.stdin)
os.makedirs("/tmp/engine/host_side", exist_ok=True)
for name, text in message["code"].items():
    path = "/tmp/engine/host_side/" + name
    if not os.path.exists(path) or open(path).read() != text:
        open(path, "w").write(text)
sys.path.insert(0, "/tmp/engine")
from host_side import apply, serve
exec(message["prelude"])
json.dump(serve.serve(message["request"]), sys.stdout)
"""


class KilledError(Exception):
    """The run ended as if the control node had been killed, or its connection lost."""


class Result:
    def __init__(self, report=None, error=None):
        self.report = report.data() if report else None
        self.failed = error is not None or report.failed
        self.changed = bool(report and report.changed)
        self.output = error or terminal.render(self.report, report.text)

    def findings(self, rule=None):
        return [finding for finding in self.report["findings"] if rule in (None, finding["rule"])]

    def statuses(self):
        return {change["subject"]: change["status"] for change in self.report["changes"]}

    def __repr__(self):
        return self.output


class Engine:
    """`Engine(lab).run("remediate", policy_text, allow=["delete"])`: the role's steps, with the role's arguments."""

    def __init__(self, lab, tmp_path):
        self.lab, self.tmp_path = lab, tmp_path
        self.said = []
        self.before_call = lambda host, request: ""  # may return Python to run on the host first

    @property
    def config_hosts(self):
        return ["g01", "g02"] if self.lab.options.delivery == "copy" else []

    def call(self, host, request):
        message = {"code": HOST_CODE, "request": request, "prelude": self.before_call(host, request) or ""}
        done = self.lab.attempt("python3", "-c", SERVER, host=host, stdin=json.dumps(message))
        if done.returncode in (137, 255, -9):
            raise KilledError
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def run(self, name, policy=None, check=False, **arguments):
        module = import_module(f"{RUNS}.{name}")
        if policy is not None:
            (self.tmp_path / "policy.yml").write_text(policy)
            arguments["policy"] = [str(self.tmp_path / "policy.yml")]
        session = session_for(module, arguments, lambda request: self.call("ctl", request), check=check)
        session.say = self.said.append
        session.copies = {host: self._relay(host, {"do": "files", "site": session.site}) for host in self.config_hosts}
        try:
            report = module.run(session)
            while report.orders:
                for host, order in report.orders.items():
                    answer = self._relay(host, {"do": "deliver", "site": session.site, **order})
                    if "unreachable" in answer:
                        files = self._relay(host, {"do": "files", "site": session.site})
                        answer = {**files, "error": answer["unreachable"]}
                    session.copies[host] = answer
                report = module.run(session, json.loads(json.dumps(report.resume)))
        except SlurmwardError as error:
            return Result(error=str(error))
        return Result(report)

    def converge(self, policy, **arguments):
        """Remediate, and see that a second run finds nothing to do."""
        first = self.run("remediate", policy, **arguments)
        assert not first.failed, first
        second = self.run("remediate", policy, **arguments)
        assert (second.failed, second.changed) == (False, False), second
        return first

    def _relay(self, host, request):
        reply = self.call(host, request)
        return reply.get("answer") or {"unreachable": reply["error"]}
