"""Writes the small files beside it with each format's own library. Each holds six 4 x 2 images.

The C++ tests cut and damage them, and the fuzzers start from them.
"""

import io
import json
import zipfile
from pathlib import Path

import lmdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

HERE = Path(__file__).parent


def png(number):
    out = io.BytesIO()
    Image.new("RGB", (4, 2), (40 * number, 0, 0)).save(out, "PNG")
    return out.getvalue()


IMAGES = [png(number) for number in range(6)]
FEATURES = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": ["a", "b"]}}
TABLE = pa.table(
    {
        "image": [{"bytes": image, "path": f"{number}.png"} for number, image in enumerate(IMAGES)],
        "label": [0, 1, 0, None, 1, 1],
        "boxes": [[[0.5, 1.0]], [], None, [[1.0], [2.0, None]], [[3.0]], []],
        "good": [True, False, None, True, True, False],
        "kind": pa.array(["x", "y", "x", "x", None, "y"]).dictionary_encode(),
    },
    metadata={"huggingface": json.dumps({"info": {"features": FEATURES}})},
)
SMALL = {"store_schema": False, "write_statistics": False}
DELTAS = {
    "image.bytes": "DELTA_LENGTH_BYTE_ARRAY",
    "image.path": "DELTA_BYTE_ARRAY",
    "label": "DELTA_BINARY_PACKED",
    "boxes.list.element.list.element": "BYTE_STREAM_SPLIT",
}

pq.write_table(TABLE, HERE / "snappy.parquet", row_group_size=3, **SMALL)
pq.write_table(
    TABLE, HERE / "deltas.parquet", compression="none", use_dictionary=False, column_encoding=DELTAS,
    data_page_version="2.0", write_page_index=True, **SMALL,
)  # fmt: skip
with pa.ipc.new_stream(HERE / "stream.arrow", TABLE.schema) as stream:
    stream.write_table(TABLE, 3)
with pa.ipc.new_file(
    HERE / "lz4.arrow", TABLE.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")
) as file:
    file.write_table(TABLE)

with zipfile.ZipFile(HERE / "mixed.zip", "w") as archive:
    for number, image in enumerate(IMAGES):
        member = zipfile.ZipInfo(f"set/{number % 2}/{number}.png")
        member.compress_type = zipfile.ZIP_DEFLATED if number % 2 else zipfile.ZIP_STORED
        with archive.open(member, "w", force_zip64=number == 2) as out:
            out.write(image)
    archive.writestr(zipfile.ZipInfo("set/0/0.txt"), "a caption")

(HERE / "keys.mdb").unlink(missing_ok=True)
with (
    lmdb.open(str(HERE / "keys.mdb"), subdir=False, lock=False) as database,
    database.begin(write=True) as writing,
):
    for number, image in enumerate(IMAGES):
        datum = b"\x22" + bytes([len(image)]) + image + b"\x28\x01\x38\x01"
        writing.put(b"image-%d" % number, datum if number % 2 else image + bytes(2100 * (number == 4)))
        writing.put(b"label-%d" % number, b"%d" % number)

PIXELS = np.stack([np.asarray(Image.open(io.BytesIO(image))) for image in IMAGES])
np.save(HERE / "fortran.npy", np.asfortranarray(PIXELS))
np.savez(HERE / "stored.npz", x=PIXELS, y=np.array(list("abcabc"), ">U1"))
np.savez_compressed(HERE / "deflated.npz", x=PIXELS, y=np.arange(6), mask=PIXELS[..., 0].astype(">i2"))
