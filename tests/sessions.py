"""Starts a run as its action would, without Ansible."""

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ansible_collections.slurmward.policy.plugins.plugin_utils.runs.session import Session


def session_for(run, arguments, call_host=None, *, check=False):
    """`run` is a module of runs/. The arguments it takes get their defaults, and any other is a fault of the test."""
    checked = ArgumentSpecValidator(run.ARGUMENTS).validate(arguments)
    assert not checked.error_messages, checked.error_messages
    return Session(checked.validated_parameters, call_host, check_mode=check)
