"""Encrypted copies of a file, in the age format. A key is an age secret key, or else a passphrase."""

import filecmp
import os
from pathlib import Path
from typing import Any

from hitherto.memory.errors import InputError, StoreError

_MAGIC = b"age-encryption.org/"
_SECRET_KEY, _PUBLIC_KEY, _PUBLIC_LENGTH = "AGE-SECRET-KEY-", "age1", 62


def new_key() -> str:
    from pyrage import x25519

    return str(x25519.Identity.generate())


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def encrypt(source: Path, target: Path, key: str) -> None:
    """Encrypt a file. The copy is read back and compared before it gets its final name."""
    import pyrage

    partial = target.with_name(f"{target.name}.partial")
    try:
        with source.open("rb") as plain, partial.open("wb") as sealed:
            if identity := _identity(key):
                pyrage.encrypt_io(plain, sealed, [identity.to_public()])
            else:
                sealed.write(pyrage.passphrase.encrypt(plain.read(), key))
            sealed.flush()
            os.fsync(sealed.fileno())
        # Beside the source, since nothing in clear may touch the target's folder.
        decrypt(partial, opened := source.with_name(f"{source.name}.partial"), key)
        if not filecmp.cmp(source, opened, shallow=False):
            raise StoreError(f"{target} did not read back as it was written")
        partial.replace(target)
    except pyrage.EncryptError as error:
        raise StoreError(str(error)) from error
    finally:
        partial.unlink(missing_ok=True)
        source.with_name(f"{source.name}.partial").unlink(missing_ok=True)


def decrypt(source: Path, target: Path, key: str) -> None:
    import pyrage

    target.touch(0o600)
    try:
        if identity := _identity(key):
            pyrage.decrypt_file(str(source), str(target), [identity])
        else:
            target.write_bytes(pyrage.passphrase.decrypt(source.read_bytes(), key))
    except (pyrage.DecryptError, OSError) as error:
        raise InputError(f"Cannot decrypt {source}: the key is another, or the file is damaged ({error}).") from None


def _identity(key: str) -> Any:
    import pyrage

    if key.startswith(_PUBLIC_KEY) and len(key) == _PUBLIC_LENGTH:
        raise InputError("backup_key is a public key, with which no copy could be checked. Give the secret key.")
    try:
        return pyrage.x25519.Identity.from_str(key) if key.upper().startswith(_SECRET_KEY) else None
    except pyrage.IdentityError:
        raise InputError("backup_key begins like an age secret key, but is not one. Check it for a typo.") from None
