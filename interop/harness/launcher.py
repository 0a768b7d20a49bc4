"""`launcher.py REPORT COMMAND...` runs a command, and writes its seconds and peak resident bytes to REPORT.

Linux starts a process's peak at the size of whatever spawned it. Spawned from this bare interpreter, a command
inherits about 10 MiB rather than the gigabytes that the caller may hold.
"""

import os
import sys
import time


def main(report: str, command: list[str]) -> int:
    """Return the command's exit status, as a shell would give it."""
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - start
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    os.write(os.open(report, os.O_WRONLY), f"{seconds} {peak_bytes}".encode())
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
