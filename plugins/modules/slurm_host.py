# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_host
short_description: Internal; the part of every other module that runs on the Slurm host
description:
  - Runs Slurm's commands and reads or replaces its files for the other modules of this collection.
  - It is not for use in playbooks, and its request can change in any release.
author: The slurmward.policy maintainers (@slurmward)
options:
  request:
    description: The packed request.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Use the modules that call this one
  slurmward.policy.audit:
"""

RETURN = r"""
reply:
  description: The packed reply.
  returned: always
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.serve import serve
from ..module_utils.wire import pack, unpack


def main() -> None:
    module = AnsibleModule({"request": {"type": "str", "required": True, "no_log": True}}, supports_check_mode=True)
    module.exit_json(reply=pack(serve(unpack(module.params["request"]))))


if __name__ == "__main__":
    main()
