"""Plans the `config` section."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

from ...cluster.model import read_setting
from ...cluster.record import Value
from ...cluster.settings import EXCLUSIVE_KEYS, SAFE_KEYS, TRACKED_WITH_GPUS, is_idle_priority_key, same_loosely
from ...cluster.units import parse_time
from ...policy.objects import Wants
from ...policy.wants import Bounds, Want, is_null
from ..draft import Draft
from ..kinds.config import config_change
from ..model import Hold
from ..needs import TRACKED, require_real


def plan(draft: Draft, wants: Wants) -> None:
    for keyword, want in wants.items():
        if keyword not in SAFE_KEYS.fields:
            _audit_only(draft, keyword, want)
            continue
        wanted = want.resolve(draft.cluster.typed_setting(keyword))
        if is_idle_priority_key(keyword, draft.cluster.setting("PriorityType")):
            if wanted not in (None, SAFE_KEYS[keyword].default):
                fix = "Set PriorityType=priority/multifactor in slurm.conf, and restart slurmctld."
                draft.wait(f"config {keyword}", "It does nothing under PriorityType=priority/basic.", fix)
        elif change := config_change(draft, keyword, None if wanted == 0 and "MemPer" in keyword else wanted):
            draft.propose(replace(change, cleared=["value"] * is_null(want)))
            if keyword == TRACKED and draft.cluster.has_database:
                draft.final_checks.append(partial(_require_real_tres, draft, want))
    for pair in EXCLUSIVE_KEYS:
        named = [keyword for keyword in pair if keyword in wants]
        if named and all(read_setting(keyword, draft.conf.value(keyword)) for keyword in pair):
            raise wants[named[0]].key.error(f"Slurm takes only one of {' and '.join(pair)}: set the other to null")


def _require_real_tres(draft: Draft, want: Want) -> None:
    for name in sorted(draft.projected.tracked_tres - draft.cluster.tracked_tres - TRACKED_WITH_GPUS):
        require_real(draft, want.key, name)


def _audit_only(draft: Draft, keyword: str, want: Want) -> None:
    cluster = draft.cluster
    in_file, live = cluster.conf.value(keyword), cluster.setting(keyword)
    subject = f"config {keyword}"
    if in_file is None and cluster.offline and want.resolve(None) is not None:
        draft.holds.append(Hold(subject, "unchecked", "The files leave it unset, and only Slurm knows its default."))
        return
    # scontrol respells many values and omits some, so the file speaks for it while it runs that file.
    if want.resolve(None) is None and not isinstance(want, Bounds):
        found = [in_file]
    elif in_file is None:
        found = [live]
    else:
        found = [in_file] if live is None or cluster.hash_matches is not False else [in_file, live]
    for text in found:
        wanted = _wanted(want, text)
        if wanted != text:
            edit = f"Remove {keyword} from" if wanted is None else f"Set {keyword}={wanted} in"
            setting = cluster.conf.get(keyword)
            draft.holds.append(
                Hold(
                    subject,
                    "waiting",
                    f"It is {text or 'unset'}, and the policy wants it {wanted or 'unset'}. "
                    "Changing this key under running jobs isn't known to be safe, so it is a manual step.",
                    f"{edit} {setting.location if setting else cluster.conf.path} on every host, and restart "
                    "Slurm's daemons; first read what slurm.conf(5) says of changing it.",
                    {"value": text},
                    {"value": wanted},
                )
            )
            return


def _wanted(want: Want, text: str | None) -> Value:
    """`text` itself where it satisfies the policy."""
    if isinstance(want, Bounds):
        word = (text or "").partition(" ")[0]
        number = int(word) if word.isdecimal() else None
        return text if want.resolve(number) == number else want.resolve(number)
    wanted = want.resolve(text)
    if wanted is None or text is None:
        return text if same_loosely(str(wanted or ""), text or "") else wanted
    with suppress(ValueError):
        unit = 1 if text.endswith(" sec") else 60
        if (
            not str(wanted).isdecimal()
            and not text.isdecimal()
            and parse_time(str(wanted), unit) == parse_time(text, unit)
        ):
            return text
    return text if same_loosely(str(wanted), text) else wanted
