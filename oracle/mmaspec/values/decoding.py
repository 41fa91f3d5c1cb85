"""Turning a user's file into text."""

import logging

from mmaspec.errors import InputError

_ENCODINGS = ["utf-8", "windows-1252", "palmos"]
"""The last is Windows-1252 but for three signs, and has a character for the five bytes that it
leaves out. So one of these always fits, and nothing is ever guessed."""

# It warns of an empty text that its characters were replaced.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decoded(data: bytes) -> str:
    """The text of a file, whatever its byte order mark and its line endings.

    Without a mark it is UTF-8, or failing that Windows-1252.
    """
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise InputError(
            "it holds NUL bytes, so it is binary data, or UTF-16 without a byte order mark, "
            "or its UTF-16 or UTF-32 text is truncated or damaged"
        )
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")
