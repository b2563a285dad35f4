"""The kinds of PNG, BMP, TIFF and PNM that Pillow reads and cannot write."""

import struct
import zlib

import numpy as np
from helpers import encoded, picture

# Odd, so that rows end inside a byte and tiles inside the image.
SIZE = WIDTH, HEIGHT = 37, 21
IMAGE = picture(*SIZE)
RGB = np.asarray(IMAGE)
INDEXED = IMAGE.quantize(16)
INDEXES = np.asarray(INDEXED)


def interlaced_png():
    passes = [
        (0, 8, 0, 8),
        (0, 8, 4, 8),
        (4, 8, 0, 4),
        (0, 4, 2, 4),
        (2, 4, 0, 2),
        (0, 2, 1, 2),
        (1, 2, 0, 1),
    ]
    rows = b"".join(b"\0" + row.tobytes() for y, down, x, across in passes for row in RGB[y::down, x::across])
    chunks = [b"IHDR" + struct.pack(">II5B", *SIZE, 8, 2, 0, 0, 1), b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def bmp(bits, data, coding=0, masks=(), height=HEIGHT, os2=False):
    colours = np.array(INDEXED.getpalette()[:48], "u1").reshape(16, 3)[:, ::-1]
    if os2:
        head = struct.pack("<I4H", 12, *SIZE, 1, bits) + colours.tobytes()
    else:
        head = struct.pack(
            f"<IiiHH6I{len(masks)}I", 40, WIDTH, height, 1, bits, coding, 0, 0, 0, 16, 0, *masks
        )
        head += np.pad(colours, ((0, 0), (0, 1))).tobytes() * (bits <= 8)
    return b"BM" + struct.pack("<3I", 0, 0, 14 + len(head)) + head + data


def padded(rows):
    return b"".join(row.tobytes() + bytes(-row.nbytes % 4) for row in rows)


def nibbles(rows):
    even = np.pad(rows, ((0, 0), (0, rows.shape[1] % 2)))
    return even[:, ::2] << 4 | even[:, 1::2]


def runs(bits):
    """Each row: a literal of 6 pixels and then a run."""
    literals = nibbles(INDEXES[:, :6]) if bits == 4 else INDEXES[:, :6]
    run = bytes([WIDTH - 6, 0x52 if bits == 4 else 5])
    return (
        b"".join(b"\0\6" + row.tobytes() + bytes(row.size % 2) + run + b"\0\0" for row in literals)[:-1]
        + b"\1"
    )


def tiff(samples, bits=8, tile=None, planar=False, order="<", photometric=2):
    """`samples` has rows, columns and bands. Strips have 8 rows."""
    bands = samples.shape[2]
    across, down = tile or (WIDTH, 8)
    if tile:
        samples = np.pad(samples, ((0, -HEIGHT % down), (0, -WIDTH % across), (0, 0)))
    planes = np.split(samples, bands, 2) if planar else [samples]
    blocks = [
        plane[y : y + down, x : x + across]
        for plane in planes
        for y in range(0, HEIGHT, down)
        for x in range(0, WIDTH, across)
    ]
    digits = (
        (block.reshape(len(block), -1, 1) >> np.arange(bits)[::-1] & 1).reshape(len(block), -1)
        for block in blocks
    )
    parts = [np.packbits(rows, 1).tobytes() for rows in digits]
    sizes = [len(part) for part in parts]
    offsets = list(8 + np.cumsum([0, *sizes[:-1]]))
    tags = {
        256: [WIDTH],
        257: [HEIGHT],
        258: [bits] * bands,
        259: [1],
        262: [photometric],
        277: [bands],
        284: [1 + planar],
    }
    tags |= (
        {322: [across], 323: [down], 324: offsets, 325: sizes}
        if tile
        else {273: offsets, 278: [down], 279: sizes}
    )
    body, entries = b"".join(parts), b""
    for tag, values in sorted(tags.items()):
        entries += struct.pack(
            f"{order}HHII", tag, 4, len(values), values[0] if len(values) == 1 else 8 + len(body)
        )
        body += struct.pack(f"{order}{len(values)}I", *values)
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return head + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def as_text(samples):
    return " ".join(map(str, samples.ravel())).encode() + b"\n"


def lossless_kinds():
    red, green, blue = RGB.astype("<u2")[::-1].transpose(2, 0, 1)
    size = b"\n# a comment\n%d %d\n" % SIZE
    modes = {
        "png": ["1", "L", "LA", "P", "RGB", "RGBA"],
        "bmp": ["1", "L", "P", "RGB", "RGBA"],
        "tiff": ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"],
        "ppm": ["1", "L", "RGB"],
    }
    return {
        **{f"{mode}.{kind}": encoded(IMAGE.convert(mode), kind) for kind in modes for mode in modes[kind]},
        "4-bit.png": encoded(INDEXED, "png", bits=4, transparency=3),
        "interlaced.png": interlaced_png(),
        "4-bit.bmp": bmp(4, padded(nibbles(INDEXES))),
        "os2.bmp": bmp(4, padded(nibbles(INDEXES)), os2=True),
        "top-down.bmp": bmp(24, padded(RGB), height=-HEIGHT),
        "555.bmp": bmp(16, padded(red >> 3 << 10 | green >> 3 << 5 | blue >> 3)),
        "565.bmp": bmp(16, padded(red >> 3 << 11 | green >> 2 << 5 | blue >> 3), 3, (0xF800, 0x7E0, 0x1F)),
        "xbgr.bmp": bmp(32, padded(np.asarray(IMAGE.convert("RGBA"))), 3, (0xFF000000, 0xFF0000, 0xFF00)),
        "runs-8.bmp": bmp(8, runs(8), 1),
        "runs-4.bmp": bmp(4, runs(4), 2),
        **{
            f"{name}.tiff": encoded(IMAGE, "tiff", compression=name)
            for name in ("tiff_lzw", "tiff_adobe_deflate", "packbits")
        },
        "fax.tiff": encoded(IMAGE.convert("1"), "tiff", compression="group4"),
        "tiled.tiff": tiff(RGB, tile=(16, 16)),
        "planar.tiff": tiff(RGB, planar=True),
        "planar-tiled.tiff": tiff(RGB, tile=(32, 16), planar=True),
        "16-bit.tiff": tiff(RGB.astype("u2") * 257, 16, order=">"),
        "white-is-zero.tiff": tiff(RGB[..., :1], photometric=0),
        "4-bit.tiff": tiff(INDEXES[..., None], 4, photometric=1),
        "text.pbm": b"P1" + size + as_text(INDEXES % 2).replace(b" ", b""),
        "text.pgm": b"P2" + size + b"15\n" + as_text(INDEXES),
        "text.ppm": b"P3" + size + b"255\n" + as_text(RGB),
        "4-bit.pgm": b"P5" + size + b"15\n" + INDEXES.tobytes(),
        "16-bit.ppm": b"P6" + size + b"65535\n" + (RGB.astype("u2") * 257).tobytes(),
        "lossless.webp": encoded(IMAGE, "webp", lossless=True),
    }
