"""What the object-store rig can serve at most, found without feedbench: signed requests on bare sockets."""

import asyncio
import hashlib
import hmac
import os
import re
import time
from collections.abc import Iterator


def signed_get(host: str, path: str) -> bytes:
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    scope = [now[:8], "us-east-1", "s3", "aws4_request"]
    no_body = hashlib.sha256().hexdigest()
    headers = {"host": host, "x-amz-content-sha256": no_body, "x-amz-date": now}
    lines = [f"{name}:{value}" for name, value in headers.items()]
    digest = hashlib.sha256("\n".join(["GET", path, "", *lines, "", ";".join(headers), no_body]).encode())
    key = f"AWS4{os.environ['AWS_SECRET_ACCESS_KEY']}".encode()
    for part in [*scope, "\n".join(["AWS4-HMAC-SHA256", now, "/".join(scope), digest.hexdigest()])]:
        key = hmac.digest(key, part.encode(), "sha256")
    credential = "/".join([os.environ["AWS_ACCESS_KEY_ID"], *scope])
    signature = f"Credential={credential}, SignedHeaders={';'.join(headers)}, Signature={key.hex()}"
    return "\r\n".join(
        [f"GET {path} HTTP/1.1", *lines, f"authorization: AWS4-HMAC-SHA256 {signature}", "", ""]
    ).encode()


async def fetch(host: str, requests: Iterator[bytes]) -> None:
    replies, out = await asyncio.open_connection(*host.split(":"))
    for request in requests:
        out.write(request)
        head = await replies.readuntil(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: *(\d+)", head)
        if not head.startswith(b"HTTP/1.1 200") or not length:
            raise RuntimeError(f"the rig answered {head!r}")
        await replies.readexactly(int(length[1]))
    out.close()


async def rate_with(host: str, requests: list[bytes], connections: int) -> float:
    start, shared = time.monotonic(), iter(requests)
    await asyncio.gather(*(fetch(host, shared) for _ in range(connections)))
    return len(requests) / (time.monotonic() - start)


def most_served(folder: str, files: int) -> float:
    """Files of an `image_set` per second, with the better of two numbers of connections."""
    host = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
    requests = [signed_get(host, f"/data/{folder}/{number:07}.jpg") for number in range(files)]
    return max(asyncio.run(rate_with(host, requests, connections)) for connections in (256, 512))
