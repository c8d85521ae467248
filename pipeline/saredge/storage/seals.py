"""Seals: a digest that a file carries of itself, which shows whether it was edited since."""

import re
import zlib
from hashlib import file_digest, sha256
from pathlib import Path

SIGNATURE = "written by saredge"
MARK = f"{SIGNATURE}, sha256 {'0' * 64}"
"""What a writer puts in its file's metadata. Sealing replaces the zeros with the digest."""
_SEAL = re.compile(SIGNATURE.encode() + rb", sha256 ([0-9a-f]{64})")
_HEAD = 1 << 20
_PNG_COMMENT = b"tEXtComment\0"


def marked(path: Path) -> bool:
    """Whether a file's first bytes say that saredge wrote it."""
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(4096)


class Seal:
    """A seal over every byte, for the formats that no reader changes."""

    def apply(self, draft: Path) -> None:
        """Fill in the digest of a finished file that holds `MARK`."""
        found = _find(draft)
        assert found, "the writer left out the mark"
        digest = _digest(draft, found)
        with draft.open("r+b") as file:
            file.seek(found.start(1))
            file.write(digest)
            if _in_png(found):
                file.write(zlib.crc32(_PNG_COMMENT + found[0][:-64] + digest).to_bytes(4))

    def holds(self, path: Path) -> bool | None:
        """Whether the file is as it was sealed, or None if it has no seal."""
        found = _find(path)
        return found[1] == _digest(path, found) if found else None

    def may_replace_unsealed(self, former: Path, draft: Path | None) -> bool:
        """Whether a file from before seals may give way to the draft, None until it is written."""
        return True


def _find(path: Path) -> re.Match[bytes] | None:
    with path.open("rb") as file:
        return _SEAL.search(file.read(_HEAD))


def _in_png(seal: re.Match[bytes]) -> bool:
    return seal.string.endswith(_PNG_COMMENT, 0, seal.start())


def _digest(path: Path, seal: re.Match[bytes]) -> bytes:
    """Of all but the digest itself, and the checksum that follows it in a PNG."""
    with path.open("rb") as file:
        head = sha256(file.read(seal.start(1)))
        file.seek(seal.end() + (4 if _in_png(seal) else 0))
        return file_digest(file, lambda: head).hexdigest().encode()
