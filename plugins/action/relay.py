"""The role's steps on other hosts, and the Slurm host's return to a run that waited for them."""

from __future__ import annotations

from ansible.errors import AnsibleError

from ..module_utils.errors import SlurmwardError
from ..module_utils.wire import Json
from ..plugin_utils.action import EngineAction

_ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ("read", "write", "resume")},
    "conf": {"type": "str"},
    "bin_dir": {"type": "str"},
}


class ActionModule(EngineAction):
    def perform(self, arguments: Json) -> Json:
        site = self.validated(_ARGUMENTS, arguments)
        if site["step"] == "resume":
            paused = self.exchange.take("paused", self.host)
            return self.engine(**paused) if paused else {"skipped": True}
        if site["step"] == "read":
            self.exchange.put("copy", self.host, self._answer({"do": "files", "site": {**site, "timeout": 30}}))
            return {"changed": False}
        order = self.exchange.take("order", self.host)
        if not order:
            return {"skipped": True}
        answer = self._answer({"do": "deliver", **order})
        if "unreachable" in answer:
            # Some of its files may have been written, so see where it stands.
            answer = {**self._answer({"do": "files", "site": order["site"]}), "error": answer["unreachable"]}
        self.exchange.put("copy", self.host, answer)
        return {"changed": "error" not in answer}

    def _answer(self, request: Json) -> Json:
        """A host's fault doesn't end its play: the plan names it and decides."""
        try:
            reply = self.call_host(request)
        except (AnsibleError, SlurmwardError) as error:
            reply = {"error": " ".join(str(error).split())[:300]}
        return reply.get("answer") or {"unreachable": reply["error"]}
