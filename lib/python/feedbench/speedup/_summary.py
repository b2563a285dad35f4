"""Says at the program's end what was taken over, and what was not."""

import atexit
import contextlib
import os
import sys
import textwrap

from ._steps import Tally, settings, tally

_is_wanted = False
_mark = ""  # `feedbench speedup` speaks up itself unless some process makes this file.


def words_for(counts: Tally, approximate: bool) -> list[str]:
    taken = [f"{name} ({count:,})" for name, count in counts.taken.items() if count]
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
    data = sys.modules.get("torch.utils.data")
    is_in_worker = data is not None and data.get_worker_info() is not None
    if is_in_worker or not (tally.taken or tally.reasons or tally.epochs):
        return
    mark_as_used()
    rank = os.environ.get("RANK")
    prefix = f"feedbench speedup{f' (rank {rank})' if rank else ''}: "
    lines = (prefix + line for line in words_for(tally, settings.approximate))
    sys.stderr.write("".join(textwrap.fill(line, 110, subsequent_indent="  ") + "\n" for line in lines))


def mark_as_used() -> None:
    if _mark:
        with contextlib.suppress(OSError):  # The command may have ended.
            open(_mark, "w").close()


def print_at_exit(mark: str) -> None:
    global _is_wanted, _mark
    if not _is_wanted:
        atexit.register(_print)
    _is_wanted, _mark = True, mark or _mark
