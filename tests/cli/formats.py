"""The files that commit 271cee9 wrote. Users have stored such files, so they must open in every release."""

import json

from executable import ROOT

STORED = ROOT / "tests" / "formats" / "271cee9"
# Whether these hold anything depends on the machine or on its load.
VARYING = {"environment.variables", "throughput.straggler", "findings"}


def stored(name):
    return json.loads((STORED / name).read_text())


def key_paths(value, path=""):
    """Every key in a document, as in `throughput.ranks.host`. The elements of a list share its path."""
    if isinstance(value, list):
        return {found for element in value for found in key_paths(element, path)}
    if not isinstance(value, dict):
        return set()
    children = {f"{path}.{key}".lstrip("."): child for key, child in value.items()}
    below = [key_paths(child, name) for name, child in children.items() if name not in VARYING]
    return set(children).union(*below)


def lost_keys(name, document):
    """The keys of a stored file that `document`, a fresh output of the same command, does not have."""
    return sorted(key_paths(stored(name)) - key_paths(document))
