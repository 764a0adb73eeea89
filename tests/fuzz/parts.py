"""Writes the inputs that parts.h reads."""

MARK = "\n== "


def write(path, *parts):
    """Each part is (name, text or bytes)."""
    path.write_bytes(b"".join(
        f"{MARK}{name}\n".encode() + (text if isinstance(text, bytes) else text.encode())
        for name, text in parts))
