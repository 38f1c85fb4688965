"""What each playbook or module does. A file here defines ARGUMENTS and `run(session) -> Report`."""
