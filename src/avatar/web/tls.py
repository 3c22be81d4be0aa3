"""The certificate for serving beyond loopback. Without one, a headset's browser offers no WebXR."""

import datetime
import os
import ssl
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from avatar.core.errors import FileError
from avatar.core.files.output import writing


def tls_context(certificate: str) -> ssl.SSLContext:
    """A server's context from a PEM file. With none, from our own, which is kept so it is accepted once."""
    path = Path(certificate).expanduser() if certificate else _own_certificate()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.num_tickets = 0  # TLS 1.3's tickets can hang a client that reads and writes on two threads
    try:
        context.load_cert_chain(path)
    except OSError as error:
        raise FileError(path, "must be a PEM file that holds both a private key and a certificate") from error
    return context


def _own_certificate() -> Path:
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "avatar" / "webxr.pem"
    if not path.exists():
        with writing(path) as temporary:
            temporary.touch(mode=0o600)
            temporary.write_bytes(_self_signed())
    return path


def _self_signed() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=avatar")
    start = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(days=1)
    end = start + datetime.timedelta(days=3650)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), start, end)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return private + builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
