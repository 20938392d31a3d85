"""Fetches named weights. It is the only download in sopd's own code, and a user must ask for it."""

import hashlib
import urllib.request
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from sopd.bus.address import is_loopback
from sopd.errors import SopdError
from sopd.progress import track
from sopd.records import Weights
from sopd.system import write_atomically

MAX_BYTES = 2**31
_BLOCK = 2**16


def describe(weights: Weights) -> dict[str, Any]:
    """What `sopd models --json` prints for some weights."""
    is_here = weights.path.is_file()
    return {
        "name": weights.name,
        "description": weights.description,
        "url": weights.url,
        "path": str(weights.path) if is_here else None,
        "sha256": hashlib.sha256(weights.path.read_bytes()).hexdigest() if is_here else None,
    }


def fetch(weights: Weights, url: str | None = None, sha256: str | None = None) -> None:
    """The file appears whole and checked, or not at all. Its first hash holds for later fetches."""
    url = url or weights.url
    if url is None or weights.url is None:
        raise SopdError(f"{weights.name} comes with sopd, and needs no fetching")
    record = weights.path.with_name(f"{weights.path.name}.sha256")
    expected = sha256 or (record.read_text(errors="replace").strip() if record.exists() else None)
    if expected and describe(weights)["sha256"] == expected.lower():
        return
    data = _download(url)
    found = hashlib.sha256(data).hexdigest()
    if expected and found != expected.lower():
        raise SopdError(
            f"{url} has the SHA-256 {found}, not {expected}; if you trust it, pass that as --sha256"
        )
    weights.path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        (trial := Path(folder, weights.path.name)).write_bytes(data)
        try:
            if weights.check:
                weights.check(trial)
        except SopdError as error:
            raise SopdError(str(error).replace(str(trial), url)) from None
    write_atomically(weights.path, data)
    write_atomically(record, f"{found}\n".encode())


class _SecureRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        _require_https(arguments[-1])
        return super().redirect_request(*arguments)


def _require_https(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback(parts.hostname)):
        raise SopdError(f"{url} is not an https:// address")


def _download(url: str) -> bytes:
    data = bytearray()
    try:
        _require_https(url)
        with urllib.request.build_opener(_SecureRedirects).open(url, timeout=30) as response:
            size = response.length
            blocks = iter(lambda: response.read(_BLOCK), b"")
            for block in track(blocks, "Fetching", size and size / _BLOCK):
                data += block
                if len(data) > MAX_BYTES:
                    raise SopdError(f"{url} is over the limit of {MAX_BYTES // 2**30} GiB")
    except (OSError, HTTPException, ValueError) as error:
        raise SopdError(f"cannot fetch {url}: {getattr(error, 'reason', error)}") from None
    if size and len(data) < size:
        raise SopdError(f"{url} broke off after {len(data)} of {size} bytes; try again")
    return bytes(data)
