"""Says at the program's end what was taken over, and what was not."""

import atexit
import os
import sys
import textwrap

from ._steps import Tally, settings, tally

LOADING = "loading"  # It counts the epochs, and is no step.

_printing_process = 0


def words_for(counts: Tally, approximate: bool) -> list[str]:
    taken = [f"{name} ({count:,})" for name, count in counts.taken.items() if name != LOADING]
    lines = ["took over " + (", ".join(taken) or "nothing") + "."]
    if checks := counts.checked.total():
        bound = ", or to 33 dB at a reduced scale" if approximate else ""
        lines.append(f"compared {checks:,} results with the libraries' own, bit for bit{bound}.")
    if counts.left:
        left = ", ".join(f"{name} ({count:,})" for name, count in counts.left.items())
        lines.append(f"left to the libraries, for their modes, formats or arguments: {left}.")
    for reason in dict.fromkeys(counts.reasons.values()):
        names = ", ".join(name for name, why in counts.reasons.items() if why == reason)
        lines.append(f"did not take over {names}: {reason}.")
    return lines


def _print() -> None:
    if os.getpid() != _printing_process or not (tally.taken or tally.reasons):
        return
    # `feedbench speedup` speaks up if no process has.
    if mark := os.environ.get("FEEDBENCH_SPEEDUP_MARK"):
        try:
            open(mark, "w").close()
        except OSError:
            pass  # The command has stepped aside.
    rank = os.environ.get("RANK")
    prefix = f"feedbench speedup{f' (rank {rank})' if rank else ''}: "
    lines = (prefix + line for line in words_for(tally, settings.approximate))
    sys.stderr.write("".join(textwrap.fill(line, 110, subsequent_indent="  ") + "\n" for line in lines))


def print_at_exit_of(process: int) -> None:
    global _printing_process
    if not _printing_process:
        atexit.register(_print)
    _printing_process = process
