"""A load file is shown with its command."""

import subprocess

from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.journal import entry_for_remediation
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.plan import Plan
from ansible_collections.slurmward.policy.plugins.plugin_utils.plan.transition import Transition
from ansible_collections.slurmward.policy.plugins.plugin_utils.report.from_plan import plan_report
from ansible_collections.slurmward.policy.plugins.plugin_utils.report.terminal import Style, render
from tests.unit.accounts.test_accounts_planning import plan

MANY = "accounts:\n" + "".join(f"  team{n}: {{grp_jobs: {n}, description: '$(x) #{n}'}}\n" for n in range(60))


def test_a_shell_makes_the_same_file_from_the_report(tmp_path):
    planned = plan(MANY)
    [command] = plan_report("remediate", planned, "planned").commands
    script = f'sacctmgr() {{ cat "$3"; }}\n{command}'
    loaded = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert loaded == planned.steps[0].action["file"]
    assert "team59" in loaded


def test_the_terminal_shows_the_start_of_it():
    report = plan_report("remediate", plan(MANY), "planned").data()
    short, whole = (render(report, style=Style(whole=whole)) for whole in (False, True))
    assert (short.count("Account - "), whole.count("Account - ")) == (3, 60)
    assert "... and 57 more lines" in short


def test_the_journal_holds_the_file_that_undoes_a_deletion():
    planned = plan(MANY)
    transition = planned.transition
    transition = Transition(transition.after, transition.before, [c.reversed() for c in planned.changes], False)
    deleting = Plan(transition, frozenset(), [], [], [])
    [command] = entry_for_remediation(deleting, "run", "operator")["undo_commands"]
    assert command.count("Account - ") == 60
