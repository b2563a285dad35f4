"""Keeps torch.compile from tracing the hook, as it keeps from tracing PyTorch's own loader."""

from __future__ import annotations

import sys
from types import ModuleType

from .. import events, patches, process


def patch(module: ModuleType) -> None:
    """`module` is torch._dynamo.trace_rules."""

    def undo() -> None:
        events.set_compiler = None
        module.SKIP_DIRS.remove(process.HOOK_FOLDER)
        module._recompile_re()

    module.SKIP_DIRS.append(process.HOOK_FOLDER)
    module._recompile_re()
    patches.on_undo(undo)
    events.set_compiler = sys.modules["torch"]._C._dynamo.eval_frame.set_eval_frame
