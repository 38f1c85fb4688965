# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: prove
short_description: Show with canary jobs that GPU caps and short pools bite
description:
  - Submits a few jobs that end at once. A request over a GPU cap must be refused or held, a short job must start in
    each pool, and a long one must be kept out. It fails unless all of that is proven.
  - Without O(policy) it tries the caps and pools that the cluster has. It always cancels its own jobs, and only those.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.report
  - slurmward.policy.options.policy
attributes:
  check_mode:
    description: Lists the jobs, and submits none.
    support: full
  diff_mode:
    description: There is no diff to show.
    support: none
options:
  canary_user:
    description: The ordinary user whose jobs these are, and whose caps are tried. Prove needs one.
    type: str
  canary_wait:
    description: Seconds to watch each round of jobs. The default is two backfill cycles and ten seconds.
    type: float
seealso:
  - module: slurmward.policy.audit
"""

EXAMPLES = r"""
- name: Prove the policy with jobs of the user canary
  slurmward.policy.prove:
    policy: policy.yml
    canary_user: canary
"""

RETURN = r"""
report:
  description: The same as the JSON report.
  returned: success
  type: dict
  contains:
    proofs:
      description: Each has C(subject), C(claim), C(result), C(message), C(command) and C(job).
      type: list
      elements: dict
"""
