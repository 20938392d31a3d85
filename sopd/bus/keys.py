"""CURVE keys, in ZeroMQ's own certificate files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import zmq
import zmq.auth

from sopd.base.errors import SopdError
from sopd.base.system import write_atomically
from sopd.config.keys import Curve


def generate(stem: Path) -> tuple[Path, Path]:
    """Write a public key to `STEM.key`, and the key pair to the private `STEM.key_secret`."""
    files = stem.with_name(f"{stem.name}.key"), stem.with_name(f"{stem.name}.key_secret")
    for file in files:
        if file.exists():
            raise SopdError(f"{file} exists already; delete it, or choose another name")
    public, secret = zmq.curve_keypair()
    # pyzmq's own writer would leave the secret readable by everyone.
    shared = b'curve\n    public-key = "%s"\n' % public
    write_atomically(files[1], shared + b'    secret-key = "%s"\n' % secret, mode=0o600)
    write_atomically(files[0], shared)
    return files


def allowed(places: Iterable[Path]) -> set[bytes]:
    """Return the public keys in the given files and folders."""
    files = (file for p in places for file in (sorted(p.glob("*.key")) if p.is_dir() else [p]))
    return {_read(file)[0] for file in files}


def as_server(curve: Curve) -> dict[int, Any]:
    """Return the socket options for a CURVE server, or no options if it has no secret key."""
    if curve.secret is None:
        return {}
    return {
        zmq.CURVE_SERVER: 1,
        zmq.CURVE_SECRETKEY: _pair(curve.secret)[1],
        zmq.ZAP_DOMAIN: b"sopd",
    }


def as_client(secret: Path | None, server: Path | None) -> dict[int, Any]:
    """Return the socket options for a CURVE client, or no options if it has no keys."""
    if secret is None and server is None:
        return {}
    if secret is None or server is None:
        raise SopdError(
            "a client needs both its own `curve.secret` and the daemon's `curve.server`"
        )
    keys = (*_pair(secret), _read(server)[0])
    return dict(
        zip((zmq.CURVE_PUBLICKEY, zmq.CURVE_SECRETKEY, zmq.CURVE_SERVERKEY), keys, strict=True)
    )


def _pair(file: Path) -> tuple[bytes, bytes]:
    public, secret = _read(file)
    if secret is None:
        raise SopdError(f"{file} holds no secret key; give the .key_secret file")
    return public, secret


def _read(file: Path) -> tuple[bytes, bytes | None]:
    try:
        keys = zmq.auth.load_certificate(file)
        if any(len(key) != 40 for key in keys if key is not None):
            raise ValueError
    except OSError, ValueError, IndexError:
        raise SopdError(f"cannot read {file} as a key from `sopd keygen`") from None
    return keys
