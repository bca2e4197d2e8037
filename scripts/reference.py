"""Prints docs/reference.md, which is made from each command's --help and from the result's schema.

After changing either: scripts/python scripts/reference.py >docs/reference.md
"""

import json
import re
import subprocess
from collections.abc import Iterator
from typing import Any

from executable import EXECUTABLE, ROOT

OPENING = """# Reference

This page lists every option, and the keys of a result. `scripts/reference.py` generates it from `--help` and from the
schema, so make changes there. An option that several commands share is described under the first of them."""
RESULT_OPENING = """## Result keys

`throughput` and `convergence` write these keys. [The schema](../schemas/result.schema.json) gives their types, and
describes the nested keys that are only named here."""


def help_text(*command: str) -> str:
    return subprocess.run([EXECUTABLE, *command, "--help"], capture_output=True, text=True, check=True).stdout


def help_sections(text: str) -> dict[str, list[tuple[str, str]]]:
    """Under each heading of a help text, its terms and their descriptions."""
    sections = {}
    for title, body in re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.MULTILINE):
        rows = [re.split(r" {2,}", line.strip(), maxsplit=1) for line in re.sub(r"\n {3,}", "  ", body).splitlines()]
        sections[title] = [(term, " ".join("".join(rest).split())) for term, *rest in rows]
    return sections


def table(heading: str, rows: list[tuple[str, str]]) -> str:
    # Markdown would turn two dashes into one, and some readers take an underscore for emphasis.
    cells = [(term, re.sub(r"--[a-z][a-z-]*|\b\w+_\w+", r"`\g<0>`", text).replace("``", "`")) for term, text in rows]
    return "\n".join([f"| {heading} | |", "|---|---|", *(f"| `{term}` | {text} |" for term, text in cells)])


def command_parts() -> Iterator[str]:
    described: dict[tuple[str, str], str] = {}
    for command, summary in help_sections(help_text())["Commands"]:
        yield f"## `{command}`\n\n{summary}."
        shared: dict[str, list[str]] = {}
        for title, rows in help_sections(help_text(command)).items():
            if title in ("Examples", "General"):
                continue
            if own := [row for row in rows if described.setdefault(row, command) == command]:
                yield table(title, own)
            for row in rows:
                if row not in own:
                    shared.setdefault(described[row], []).append(f"`{row[0].split()[0].rstrip(',')}`")
        for first, names in shared.items():
            yield f"As for [`{first}`](#{first}): {', '.join(names)}."
    yield "## Every command"
    yield table("General", help_sections(help_text("man"))["General"])


def properties_of(node: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """The keys of an object, or of the objects in a list."""
    if "$ref" in node:
        _, section, name = node["$ref"].split("/")
        return properties_of(schema[section][name], schema)
    return properties_of(node["items"], schema) if "items" in node else node.get("properties", {})


def result_parts() -> Iterator[str]:
    schema = json.loads((ROOT / "schemas/result.schema.json").read_text())
    yield RESULT_OPENING
    rows = []
    for key, node in schema["properties"].items():
        text = node["description"] + "."
        if nested := properties_of(node, schema):
            text += f" It holds {', '.join(f'`{name}`' for name in nested)}."
        rows.append((key, text))
    yield table("Key", rows)


def reference() -> str:
    return "\n\n".join([OPENING, *command_parts(), *result_parts()]) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
