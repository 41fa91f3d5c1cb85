"""Reference data that lies beside the checkout, where there is any."""

import json
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the third-party reference data is not beside this checkout"
)


def captured_sets():
    """The entries of the index of random hardware captures, each with its file's `path`."""
    folder = SHARED / "hardware" / "random"
    if not folder.is_dir():
        return []
    entries = json.loads((folder / "index.json").read_text())
    return [entry | {"path": folder / entry["file"]} for entry in entries]


def published_rows():
    """The published corner cases, as vector lines."""
    path = SHARED / "hardware" / "published.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def amd_rows():
    """The results from AMD's cards, as vector lines."""
    paths = sorted((SHARED / "hardware" / "amd").glob("*.jsonl"))
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]
