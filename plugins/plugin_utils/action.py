"""Where Ansible meets the engine: arguments in, one run, a result out."""

from __future__ import annotations

import gc
import json
import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase
from ansible.utils.color import stringc
from ansible.utils.display import Display

from ..module_utils.errors import SlurmwardError
from ..module_utils.wire import Json, pack, unpack
from .bytecode import cache_bytecode
from .exchange import Exchange
from .meanwhile import Meanwhile

if TYPE_CHECKING:
    from .publishing import Publisher
    from .report.model import Report

CONTROLLERS, CONFIG_HOSTS = "slurm_controllers", "slurm_config_hosts"
_LIBRARIES = {"ruamel": "ruamel.yaml", "deepdiff": "deepdiff", "ClusterShell": "ClusterShell"}
_PATHS_TO_FIND = ("policy", "snapshot", "offline_conf")


class EngineAction(ActionBase):
    RUN: ClassVar[str]  # the file in runs/
    PRINTS: ClassVar[bool] = True

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        gc.disable()  # this worker ends with the task, and collecting a large cluster's objects only costs time
        cache_bytecode()
        self.meanwhile = Meanwhile()
        self.variables: Json = task_vars or {}
        self.host = str(self.variables["inventory_hostname"])
        self.exchange = Exchange(constants.DEFAULT_LOCAL_TMP)  # type: ignore[attr-defined]
        try:
            # Ansible's tagged types become plain ones here, once. An empty variable is one that wasn't given.
            arguments = json.loads(json.dumps(self._task.args, default=str))
            return self.perform({name: value for name, value in arguments.items() if value not in (None, "")})
        except SlurmwardError as error:
            return {"failed": True, "msg": str(error)}
        except ModuleNotFoundError as error:
            library = _LIBRARIES.get((error.name or "").partition(".")[0])
            if library is None:
                raise
            install = f"pip install -r {Path(__file__).resolve().parents[2]}/requirements.txt"
            return {"failed": True, "msg": f"The control node lacks {library}. In Ansible's Python, run: {install}"}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)  # type: ignore[no-untyped-call]

    def perform(self, arguments: Json) -> Json:
        return self.engine(self.RUN, arguments)

    def engine(self, name: str, arguments: Json, resumed: Json | None = None) -> Json:
        try:
            return self._engine(name, arguments, resumed)
        except (SlurmwardError, AnsibleConnectionFailure) as error:
            if isinstance(folder := arguments.get("report_dir"), str):
                unreachable = isinstance(error, AnsibleConnectionFailure)
                self._publisher(folder, arguments).failure(name, str(error), unreachable=unreachable)
            raise

    def _engine(self, name: str, arguments: Json, resumed: Json | None) -> Json:
        from .runs.session import Session

        module = import_module(f".runs.{name}", __package__)
        checked = self.validated(module.ARGUMENTS, arguments)
        groups = self.variables["groups"]
        session = Session(
            checked,
            self.call_host,
            check_mode=bool(self._task.check_mode),
            say=Display().display,
            meanwhile=self.meanwhile.add,
            claim=lambda path: self.exchange.claim(path, self.host) == self.host,
            copies={str(host): self._copy(host, checked.get("staged")) for host in groups.get(CONFIG_HOSTS, ())},
            other_clusters=len(groups.get(CONTROLLERS, ())) > 1,
            must_name_cluster=bool(checked.get("staged")) and not groups.get(CONTROLLERS) and self._is_local(),
        )
        self.meanwhile.add(lambda: import_module(".report.terminal", __package__))
        report = module.run(session) if resumed is None else module.run(session, resumed)
        if report.orders:
            for host, order in report.orders.items():
                self.exchange.put("order", host, {**order, "site": {**session.site, "conf": order["conf"]}})
            self.exchange.put("paused", self.host, {"name": name, "arguments": arguments, "resumed": report.resume})
            return {"changed": False, "continues": True}
        return self._publish(report, checked)

    def validated(self, spec: Json, arguments: Json) -> Json:
        result = ArgumentSpecValidator(spec).validate(arguments)
        if result.error_messages:
            raise SlurmwardError("; ".join(result.error_messages))
        checked: Json = result.validated_parameters
        for name in (name for name in _PATHS_TO_FIND if checked.get(name)):
            paths = checked[name]
            checked[name] = [self._find(path) for path in paths] if isinstance(paths, list) else self._find(paths)
        return checked

    def call_host(self, request: Json) -> Json:
        try:
            result = self._execute_module(
                "slurmward.policy.slurm_host", {"request": pack(request)}, task_vars=self.variables
            )
        finally:
            self.meanwhile.finish()
        if "reply" not in result:
            detail = str(result.get("module_stderr") or "").strip()[-500:]
            raise SlurmwardError(f"The call to {self.host} broke off: {result.get('msg')} {detail}".strip())
        return unpack(result["reply"])

    def _configure_module(self, *args: Any, **kwargs: Any) -> Any:
        payload = super()._configure_module(*args, **kwargs)
        self.meanwhile.start()  # from here on, Ansible only waits
        return payload

    def result(self, report: Report, data: Json) -> Json:
        """What the task returns. A failed task's result is printed whole, so that stays short."""
        return {} if report.failed else {"report": data}

    def _publish(self, report: Report, arguments: Json) -> Json:
        from .report import terminal

        report.source = self._source(arguments)
        data = report.data()
        if self.PRINTS:
            display = Display()
            style = terminal.Style(min(display.columns or 79, 120), whole=display.verbosity > 0, paint=stringc)
            display.display(terminal.render(data, report.text, style) + "\n")
        if folder := arguments.get("report_dir"):
            written = self._publisher(folder, arguments).report(data, report.text, report.fixes)
            if self.PRINTS:
                Display().display("\n".join(map(terminal.plain, written)) + "\n")
        outcome = {"changed": report.changed, "failed": report.failed, "msg": terminal.plain(report.summary)}
        return {**outcome, **self.result(report, data)}

    def _source(self, arguments: Json) -> str:
        return os.path.normpath(str(arguments.get("snapshot") or arguments.get("offline_conf") or self.host))

    def _publisher(self, folder: str, arguments: Json) -> Publisher:
        from .publishing import Publisher

        controllers = [str(host) for host in self.variables["groups"].get(CONTROLLERS, ())]
        source, policies = self._source(arguments), arguments.get("policy") or ()
        return Publisher(Path(folder).expanduser(), self.host, source, controllers, self.exchange, policies)

    def _copy(self, host: str, staged: bool | None) -> Json:
        if not staged:
            return {"unreachable": "a module used alone can't reach other hosts; use the role or the playbook."}
        return self.exchange.get("copy", host) or {"unreachable": "it isn't among the play's hosts."}

    def _is_local(self) -> bool:
        transport = str(self._connection.transport).rpartition(".")[2]
        return transport == "local" or self.host in ("localhost", "127.0.0.1", "::1")

    def _find(self, path: str) -> str:
        """A relative path is looked for where the command was typed, then beside the playbook and the inventory."""
        folders = (self.variables.get("playbook_dir"), self.variables.get("inventory_dir"))
        places = [path, *(os.path.join(str(folder), path) for folder in folders if folder)]
        return next(filter(os.path.exists, places), path)
