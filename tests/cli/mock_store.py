"""An S3 and HTTP server on the loopback address that fails on request, for what MinIO never does."""

import collections
import hashlib
import hmac
import socket
import ssl
import struct
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit
from xml.sax.saxutils import escape

import rigs
from helpers import need_program, run

KEYS = {"AWS_ACCESS_KEY_ID": "AKIDmockid", "AWS_SECRET_ACCESS_KEY": "mock/secret+key"}


@dataclass
class Request:
    method: str
    target: str
    path: str
    query: dict
    headers: object
    attempt: int  # Of the same target and range, from 1.
    port: int

    @property
    def is_listing(self):
        return "list-type" in self.query

    @property
    def access_key(self):
        return self.headers.get("authorization", "").partition("Credential=")[2].split("/")[0]

    @property
    def region(self):
        return self.headers["authorization"].partition("Credential=")[2].split("/")[2]

    def is_signed_with(self, secret):
        fields = dict(
            part.strip().split("=") for part in self.headers["authorization"].split(" ", 1)[1].split(",")
        )
        scope = fields["Credential"].split("/")[1:]
        lines = [
            self.method,
            quote(self.path),
            "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(self.query.items())),
            "".join(f"{name}:{self.headers[name]}\n" for name in fields["SignedHeaders"].split(";")),
            fields["SignedHeaders"],
            hashlib.sha256().hexdigest(),
        ]
        digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        key = f"AWS4{secret}".encode()
        for part in [*scope, f"AWS4-HMAC-SHA256\n{self.headers['x-amz-date']}\n{'/'.join(scope)}\n{digest}"]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == fields["Signature"]


def error(status, code, more="", **headers):
    return status, headers, f"<Error><Code>{code}</Code>{more}</Error>".encode()


class Store:
    """`fault` gets each Request, and gives None, a reply, or "reset", "cut", "stall" or "stall-in-body"."""

    def __init__(self, objects):
        self.objects = objects
        self.fault = lambda request: None
        self.secrets = {KEYS["AWS_ACCESS_KEY_ID"]: KEYS["AWS_SECRET_ACCESS_KEY"]}
        self.page_keys = 1000
        self.encode = lambda key: quote_plus(key, safe="/")  # None: it ignores encoding-type.
        self.order = sorted
        self.takes_ranges = True
        self.requests = []
        self.attempts = collections.Counter()
        self.url = ""

    def answer(self, request):
        if request.access_key and request.access_key not in self.secrets:
            return error(403, "InvalidAccessKeyId", f"<Message>{request.access_key}</Message>")
        if request.access_key and not request.is_signed_with(self.secrets[request.access_key]):
            return error(403, "SignatureDoesNotMatch")
        bucket, _, key = request.path[1:].partition("/")
        if bucket != "data":
            return error(404, "NoSuchBucket")
        return self.listing(request.query) if request.is_listing else self.content(key, request.headers)

    def content(self, key, asked):
        if key not in self.objects:
            return error(404, "NoSuchKey")
        body = self.objects[key]
        tag = f'"{hash(body):x}"'
        if asked.get("if-match", tag) != tag:
            return error(412, "PreconditionFailed")
        if "range" not in asked or not self.takes_ranges:
            return 200, {"ETag": tag}, body
        first, last = map(int, asked["range"].removeprefix("bytes=").split("-"))
        if first >= len(body):
            return error(416, "InvalidRange")
        part = body[first : last + 1]
        return 206, {"ETag": tag, "Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(body)}"}, part

    def listing(self, query):
        prefix, names = query["prefix"], set()
        for key in self.objects:
            if key.startswith(prefix):
                folder, slash, _ = key[len(prefix) :].partition("/")
                names.add(prefix + folder + slash if "delimiter" in query else key)
        after, _, start = query.get("continuation-token", query.get("start-after", "") + "+/=0").rpartition(
            "+/="
        )
        names = self.order(name for name in names if name > after)
        end = int(start) + min(self.page_keys, int(query.get("max-keys", 1000)))
        encode = self.encode or escape
        xml = "<EncodingType>url</EncodingType>" if self.encode else ""
        for name in names[int(start) : end]:
            if name in self.objects and (
                name == prefix or not name.endswith("/") or "delimiter" not in query
            ):
                body = self.objects[name]
                xml += f"<Contents><Key>{encode(name)}</Key><Size>{len(body)}</Size><ETag>{hash(body):x}</ETag></Contents>"
            else:
                xml += f"<CommonPrefixes><Prefix>{encode(name)}</Prefix></CommonPrefixes>"
        xml += f"<IsTruncated>{str(end < len(names)).lower()}</IsTruncated>"
        if end < len(names):
            xml += f"<NextContinuationToken>{escape(after)}+/={end}</NextContinuationToken>"
        return 200, {}, f"<ListBucketResult>{xml}</ListBucketResult>".encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # The client may hang up.
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        store, url = self.server.store, urlsplit(self.path)
        same = (self.path, self.headers["range"])
        store.attempts[same] += 1
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(
            self.command,
            self.path,
            unquote(url.path),
            query,
            self.headers,
            store.attempts[same],
            self.client_address[1],
        )
        store.requests.append(request)
        fault = store.fault(request)
        self.close_connection = isinstance(fault, str)
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return self.connection.close()
        if fault != "stall":
            status, headers, body = fault if isinstance(fault, tuple) else store.answer(request)
            self.send_response_only(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if self.close_connection else body)
        if fault in ("stall", "stall-in-body"):
            time.sleep(60)

    do_PUT = do_HEAD = do_POST = do_DELETE = do_GET


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


def certificate_for(name, folder):
    need_program("openssl")
    pem = folder / "own.pem"
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=own -addext subjectAltName={name}"
    run(*request.split(), "-keyout", pem, "-out", pem)
    return pem


@contextmanager
def serving(objects, certificate=None):
    """At the Store's `url`, as the bucket "data". `certificate` is a file that holds its key too."""
    with Server(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.store = Store(objects)
        server.store.url = f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.store
        finally:
            server.shutdown()


@contextmanager
def bucket(objects, certificate=None):
    """Likewise, and as s3://data for this process and its children."""
    with serving(objects, certificate) as store, rigs.aws_environment(AWS_ENDPOINT_URL=store.url, **KEYS):
        yield store
    assert {request.method for request in store.requests} <= {"GET"}


def objects_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
