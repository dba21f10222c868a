"""Runs the programs that the comparisons time."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def output_of(command: list[str], environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def measure(command: list[str], environment: dict[str, str] | None = None) -> dict[str, Any]:
    """The JSON line that a program ends with."""
    result: dict[str, Any] = json.loads(output_of(command, environment).splitlines()[-1])
    return result


def built(kind: str, name: str) -> str:
    """Builds a `bin` or a `bench` of the crate, and returns its path."""
    manifest = str(HERE.parents[1] / "Cargo.toml")
    build = ["cargo", "build", "--release", f"--{kind}", name, "--manifest-path", manifest]
    messages = map(json.loads, output_of([*build, "--message-format=json"]).splitlines())
    programs = (message for message in messages if message.get("executable"))
    return next(str(it["executable"]) for it in programs if it["target"]["name"] == name)
