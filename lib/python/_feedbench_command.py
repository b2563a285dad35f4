"""The `feedbench` command. It lies outside the package, which it would take too long to import."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and a watched command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "feedbench", "bin", "feedbench")
    os.execv(program, ["feedbench", *sys.argv[1:]])
