"""`watch` from inside a program or a notebook."""

import ast
import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

from . import _native
from ._hook import frameworks
from ._measure import Measurement

_watching = threading.Lock()


class _Watched(Measurement):
    """It has its figures once the block has ended."""

    def __init__(self) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{name}: a watch has its figures only after its block has ended")


@contextlib.contextmanager
def _hooked(folder: str) -> Iterator[None]:
    """Workers that are spawned, and not forked, find the hook as a watched command does."""
    before = os.environ.get("PYTHONPATH")
    ours = os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, before]))
    frameworks.install(os.path.join(folder, "events"))
    try:
        yield
    finally:
        frameworks.uninstall()
        if os.environ.get("PYTHONPATH") == ours:
            del os.environ["PYTHONPATH"]
            os.environ.update({} if before is None else {"PYTHONPATH": before})


def _show(seen: Measurement) -> None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        sys.modules["IPython"].display.display(seen)
    else:
        print(seen, file=sys.stderr)


@contextlib.contextmanager
def watch(*, show: bool = True, probe: bool = True) -> Iterator[Measurement]:
    """Diagnoses the training inside the `with` block, as `feedbench watch` does a command.

    When the block ends, also by an error or an interrupt, the report is shown: in a notebook with its charts,
    and elsewhere on stderr. What `as` names then holds it. With `probe`, a training that waited for storage
    is followed by a few seconds of reading its files, to find the mount's ceilings.
    """
    if not _watching.acquire(blocking=False):
        raise _native.UsageError("this program is already inside a feedbench.watch()")
    try:
        seen, watcher = _Watched(), _native.SelfWatch(bool(probe))
        folder = os.fsdecode(watcher.hook_folder())
        try:
            with _hooked(folder) if folder else contextlib.nullcontext():
                yield seen
        finally:
            Measurement.__init__(seen, watcher.finish())
            if show:
                _show(seen)
    finally:
        _watching.release()


def load_ipython_extension(shell: Any) -> None:
    """For `%load_ext feedbench`."""

    def feedbench(line: str, cell: str) -> Any:
        """Diagnoses the training in this cell. `%%feedbench NAME` also keeps the result as NAME."""
        name = line.strip()
        if name and not name.isidentifier():
            raise _native.UsageError(
                f"%%feedbench takes one name for its result, or nothing, and not {name!r}"
            )
        source = shell.transform_cell(cell)
        file = shell.compile.cache(source)
        tree = shell.transform_ast(shell.compile.ast_parse(source, file))
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        with watch() as seen:
            if name:
                shell.user_ns[name] = seen
            exec(shell.compile(tree, file, "exec"), shell.user_global_ns, shell.user_ns)
            return last and eval(
                shell.compile(ast.Expression(last.value), file, "eval"), shell.user_global_ns, shell.user_ns
            )

    shell.register_magic_function(feedbench, "cell")
