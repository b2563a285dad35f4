"""The Hugging Face Hub and its CDN, as two servers on the loopback address."""

import hashlib
import json
import os
import re
from contextlib import contextmanager
from unittest import mock
from urllib.parse import quote, unquote

from mock_store import serving

REPOSITORY = "owner/set"
DATA = f"hf://datasets/{REPOSITORY}"
TOKEN = "hf_hush"
API = re.compile(r"/api/datasets/([^/]+/[^/]+)/(revision|tree)/([^/]+)/?(.*)")
FILE = re.compile(r"/(datasets|api/resolve-cache/datasets)/([^/]+/[^/]+)/(?:resolve/)?([^/]+)/(.*)")
LARGEST_IN_GIT = 2000


def failure(status, code):
    return status, {"X-Error-Code": code}, b'{"error": "no"}'


class Hub:
    def __init__(self, server, cdn):
        self.server, self.cdn = server, cdn
        self.commits, self.branches = {}, {}
        self.page_entries = 1000
        self.access = "public"
        server.answer = self.answer

    def push(self, files, branch="main"):
        commit = self.branches[branch] = hashlib.sha1(b"%d" % len(self.commits)).hexdigest()
        self.commits[commit] = files
        self.cdn.objects |= {hashlib.sha256(content).hexdigest(): content for content in files.values()}

    def answer(self, request):
        target = request.target.partition("?")[0]
        if api := API.fullmatch(target):
            repository, kind, revision, path = map(unquote, api.groups())
        else:
            kind, repository, revision, path = map(unquote, FILE.fullmatch(target).groups())
        has_token = request.headers["authorization"] == f"Bearer {TOKEN}"
        if repository == "owner/renamed":
            return 307, {"Location": request.target.replace(repository, REPOSITORY)}, b""
        if repository != REPOSITORY or (self.access == "private" and not has_token):
            return failure(404, "RepoNotFound") if has_token else (401, {}, b"")
        if self.access == "gated" and not api and not has_token:
            return failure(401, "GatedRepo")
        commit = self.branches.get(revision, revision)
        if commit not in self.commits:
            return failure(404, "RevisionNotFound")
        if kind == "revision":
            return 200, {}, json.dumps({"id": repository, "sha": commit}).encode()
        return (
            self.tree(request, self.commits[commit], path) if api else self.file(request, kind, commit, path)
        )

    def tree(self, request, files, folder):
        prefix, entries = folder + "/" if folder else "", {}
        is_recursive = request.query.get("recursive", "").lower() in ("true", "1")
        for path, content in files.items():
            parts = path.removeprefix(prefix).split("/") if path.startswith(prefix) else []
            for depth in range(1, len(parts) + 1)[: None if is_recursive else 1]:
                is_file = depth == len(parts)
                entries[prefix + "/".join(parts[:depth])] = {
                    "type": "file" if is_file else "directory",
                    "oid": hashlib.sha1(content).hexdigest(),
                    "size": len(content) * is_file,
                }
        if folder and not entries:
            return failure(404, "EntryNotFound")
        start = int(request.query.get("cursor", 0))
        end = start + self.page_entries
        page = [entries[path] | {"path": path} for path in sorted(entries)[start:end]]
        address = f"{self.server.url}{request.target.partition('&cursor')[0]}&cursor={end}"
        return (
            200,
            {"Link": f'<{address}>; rel="next"'} if end < len(entries) else {},
            json.dumps(page).encode(),
        )

    def file(self, request, kind, commit, path):
        if path not in self.commits[commit]:
            return failure(404, "EntryNotFound")
        content = self.commits[commit][path]
        name = hashlib.sha256(content).hexdigest()
        if len(content) > LARGEST_IN_GIT:
            return 302, {"Location": f"{self.cdn.url}/data/{name}?Signature=hush"}, b""
        if kind == "datasets":
            return 307, {"Location": f"/api/resolve-cache/datasets/{REPOSITORY}/{commit}/{quote(path)}"}, b""
        return self.cdn.content(name, request.headers)


@contextmanager
def hub_of(files):
    """As DATA, for this process and its children, which have no token."""
    with serving({}) as server, serving({}) as cdn:
        hub = Hub(server, cdn)
        hub.push(files)
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
        own = {
            "HF_ENDPOINT": server.url,
            "HF_TOKEN_PATH": os.devnull,
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        with mock.patch.dict(os.environ, kept | own, clear=True):
            yield hub
    assert not any(request.headers["authorization"] for request in cdn.requests)
