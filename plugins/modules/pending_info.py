# Copyright (c) The slurmward.policy maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: pending_info
short_description: Explain why Slurm jobs wait, and who must do what
description:
  - Gives each pending job a verdict, the cause with the cluster's own numbers, and the command that fixes it.
  - Also explains how a job ended, and what would become of a request that hasn't been submitted.
  - It changes nothing, and needs no C(become). It says what C(PrivateData) hides.
author: The slurmward.policy maintainers (@slurmward)
extends_documentation_fragment:
  - slurmward.policy.options
  - slurmward.policy.options.report
  - slurmward.policy.options.sources
  - slurmward.policy.options.reads_only
options:
  job:
    description:
      - Only these jobs, such as V(123), V(123_4) or V(123+1). Quote an id that has an underscore, or YAML drops it.
      - One that isn't pending is explained from accounting. For a single id there is also a text for a support ticket.
    type: list
    elements: str
    default: []
  user:
    description: Only the jobs of these users. With O(request), the user who would submit it.
    type: list
    elements: str
    default: []
  partition:
    description: Only the jobs that are queued for one of these partitions.
    type: list
    elements: str
    default: []
  request:
    description:
      - Judge these sbatch options in place of the queue, without submitting anything.
      - Text, a list of words, or a map with C(user) and C(options).
    type: raw
  fail_after:
    description: Fail if a job whose verdict is V(never) or V(needs_admin) was submitted this long ago, such as V(12h).
    type: str
seealso:
  - module: slurmward.policy.audit
"""

EXAMPLES = r"""
- name: Explain one user's jobs
  slurmward.policy.pending_info:
    user: alice
  register: pending

- name: List the fixes for those that can never start
  ansible.builtin.debug:
    msg: "{{ pending.report.jobs | selectattr('verdict', '==', 'never') | map(attribute='fix') | list }}"

- name: Ask why sbatch refuses a request
  slurmward.policy.pending_info:
    request:
      user: alice
      options: --gres=gpu:6 --time=3-00:00:00

- name: Fail if a job has been stuck for a day
  slurmward.policy.pending_info:
    fail_after: 1d
"""

RETURN = r"""
report:
  description: The same as the JSON report, which docs/pending.md describes.
  returned: success
  type: dict
  contains:
    jobs:
      description: One for each pending job, array or component; or one for O(request).
      type: list
      elements: dict
      contains:
        id:
          description: As squeue shows it.
          type: str
        reason:
          description: Slurm's own reason.
          type: str
        verdict:
          description: V(waits), V(never), V(needs_admin), V(held) or V(unknown).
          type: str
        cause:
          description: The worst obstacle, as a stable word.
          type: str
        message:
          description: Every obstacle, with its numbers.
          type: str
        fix:
          description: The command that fixes it, or else the next step in words.
          type: str
        who:
          description: Who must act, V(user) or V(admin); empty if nobody.
          type: str
        policy:
          description: Policy lines that would lift the limits in its way.
          type: list
          elements: str
        start:
          description: When backfill plans to start it, in seconds since 1970; V(null) without a real plan.
          type: int
    causes:
      description: The queue by cause, worst first. Each has C(verdict), C(cause), C(jobs), C(gpus) and C(ids).
      type: list
      elements: dict
    started:
      description: Those of O(job) that run or have ended. Each has C(id), C(state), C(cause), C(message) and C(fix).
      type: list
      elements: dict
    ticket:
      description: A text to paste into a support ticket, when O(job) names one job.
      type: str
    notes:
      description: What couldn't be seen, or could change the answer.
      type: list
      elements: str
"""
