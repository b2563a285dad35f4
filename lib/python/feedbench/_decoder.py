import os
import random
import sys
import threading
import warnings
from importlib import import_module
from typing import Any

from . import _native
from ._heap import keep_freed_memory_if_in_worker
from ._options import DecoderOptions, takes


class Decoder:
    """Turns a path, or an image's bytes, into an RGB PIL image: `ImageFolder(root, loader=Decoder(256))`.

    It decodes no more than `size` needs, which is one number or (width, height). The fit "shorter" keeps
    the shape and shrinks the shorter side to `size`, so that your own crop can follow; the others are
    `Loader`'s, as is `crop_share`. Random crops draw from torch's generator if torch has been imported, and
    otherwise from `random`; a DataLoader seeds both in each worker. A bad image raises `Error`. It can be pickled,
    and called from several threads.
    """

    @takes(DecoderOptions)
    def __init__(self, options: DecoderOptions) -> None:
        self._options = options.native()
        self._of_thread = threading.local()
        self._decoder()

    def __call__(self, source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> Any:
        if isinstance(source, str | os.PathLike):
            name = os.fspath(source)
            with open(source, "rb") as file:
                return self.decode(file.read(), name)
        return self.decode(bytes(source), "the image")

    def decode(self, image: bytes, name: str) -> Any:
        """`name` is for messages."""
        keep_freed_memory_if_in_worker()
        try:
            width, height, pixels, warning = self._decoder().decode(image, self._seed())
        except _native.Error as error:
            raise _native.Error(f"{name}: {error}") from None
        if warning:
            warnings.warn(f"{name}: {warning}", RuntimeWarning, stacklevel=3)
        return import_module("PIL.Image").frombytes("RGB", (width, height), pixels)

    def __getstate__(self) -> dict[str, Any]:
        return {"_options": self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _of_thread=threading.local())

    def _decoder(self) -> _native.RgbDecoder:
        if not hasattr(self._of_thread, "decoder"):
            self._of_thread.decoder = _native.RgbDecoder(self._options)
        decoder: _native.RgbDecoder = self._of_thread.decoder
        return decoder

    def _seed(self) -> int:
        if self._options["fit"] != "random-crop":
            return 0
        torch = sys.modules.get("torch")
        return int(torch.randint(1 << 62, ())) if torch else random.getrandbits(62)
