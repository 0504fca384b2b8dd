"""Prints every name that a script may rely on, one a line, as this tree and its build have them."""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support import JOULETAP

ROOT = Path(__file__).resolve().parents[2]
STORED = ROOT / "tests/compat/1.0"
SCHEMA = json.loads((ROOT / "schemas/jouletap-1.schema.json").read_text(encoding="utf-8"))

# Where names are defined that no program lists: their kind, their files, and how they look there.
IN_SOURCES = [
    ("variable", "src/**/*.[ch] modules/**/*.[ch] integrations/mpi/*", r'"(JOULETAP_[A-Z_]+)"'),
    ("metric", "src/commands/serve/metrics/*.c", r'"(jouletap_[a-z_]+)"'),
    ("route", "src/commands/serve/metrics/**/*.c", r'"(/metrics)"'),
    ("macro", "include/jouletap/*.h", r"#define (JTAP_\w+)"),
    ("fortran", "bindings/fortran/*.f90", r"\b(jtap_[a-z_]+)\("),
]


def output_of(*arguments: str) -> str:
    return subprocess.check_output([JOULETAP, *arguments], encoding="utf-8")


def options() -> Iterator[str]:
    commands = output_of("--help").split("\nCommands\n")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        text = output_of(command, "--help")
        for short, long, value in re.findall(r"^ +(-\w)?,? *(--[\w-]+)( \w)?", text, re.MULTILINE):
            for name in filter(None, (short, long)):
                yield f"option {command} {name}{' VALUE' if value else ''}"


def in_sources() -> Iterator[str]:
    for kind, globs, pattern in IN_SOURCES:
        for file in (file for glob in globs.split() for file in ROOT.glob(glob)):
            yield from (f"{kind} {name}" for name in re.findall(pattern, file.read_text("utf-8")))
    yield from (f"source {file.stem}" for file in ROOT.glob("src/library/sources/*.c"))
    for file in ROOT.glob("modules/*/*.c"):
        text = file.read_text("utf-8")
        for scheme in re.findall(r"^(?:JT_METER|JTAP_SOURCE)\(\s*(\w+)", text, re.MULTILINE):
            yield f"source {scheme}"
            for joined in re.findall(r'\.options = "(.+?)"', text):
                yield from (f"url {scheme} {option}" for option in joined.split("+"))


def json_types(path: str, schema: dict) -> Iterator[str]:
    if "$ref" in schema:
        schema = SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]]
    for choice in schema.get("anyOf", []):
        yield from json_types(path, choice)
    types = schema.get("type", [])
    for name in [types] if isinstance(types, str) else types:
        if name != "null":
            yield " ".join(["json", path, name])
    if "items" in schema:
        yield from json_types(f"{path}[]", schema["items"])
    for key, member in schema.get("properties", {}).items():
        yield from json_types(f"{path}.{key}", member)


def columns() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        output_of("export", "--format", "csv", "-o", folder, str(STORED / "job"))
        for table in Path(folder).iterdir():
            for column in table.read_text("utf-8").splitlines()[0].split(","):
                yield f"column {table.stem} {column}"


def public_names() -> set[str]:
    names = {*options(), *in_sources(), *columns()}
    for document in SCHEMA["anyOf"]:
        names.update(json_types(document["$ref"].rpartition("/")[2], document))
    return names


if __name__ == "__main__":
    print("\n".join(sorted(public_names())))
