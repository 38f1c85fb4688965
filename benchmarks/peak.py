#!/usr/bin/env python3
"""peak.py FILE COMMAND...: runs the command, and appends to FILE the peak kB of its largest process."""

import resource
import subprocess
import sys

if __name__ == "__main__":
    status = subprocess.call(sys.argv[2:])
    with open(sys.argv[1], "a") as file:
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=file)
    sys.exit(status)
