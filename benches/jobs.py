#!/usr/bin/env python3
"""Measures `monitor` and `select` on real frames, for docs/results.md.

    jobs.py MODEL SCENES

SCENES holds `train/`, `classes/`, `test/normal/` and `test/novel/KIND/`, and MODEL was trained on
the first. Needs Pillow, and `oddroad` and `ffmpeg` on the PATH.
"""

import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

from PIL import Image, ImageEnhance

KNOWN, DISTINCT, COPIED, COPIES = 270, 15, 3, 5
POOLS = 5


def oddroad(*arguments: object, frames: list[Path]) -> list[str]:
    command, listing = ["oddroad", *map(str, arguments), "-"], "\n".join(map(str, frames))
    done = subprocess.run(command, input=listing, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def watch(model: Path, frames: list[Path], *options: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in oddroad("monitor", model, *options, frames=frames)]


def alarms(lines: list[dict[str, Any]]) -> str:
    starts = sum(now["alarm"] and not before["alarm"] for before, now in pairwise(lines))
    share = statistics.mean(line["alarm"] for line in lines)
    return f"{starts} alarms, over {share:.1%} of {len(lines)} frames"


def monitor(model: Path, scenes: Path, scratch: Path) -> None:
    normal, night = (sorted((scenes / "test" / it).iterdir()) for it in ("normal", "novel/night"))
    print("normal frames, ten a second:", alarms(watch(model, normal)))
    switches = (
        watch(model, normal[at : at + 10] + night[at : at + 15]) for at in range(0, 120, 12)
    )
    delays = [next(it["time"] for it in lines if it["alarm"]) - 1 for lines in switches]
    print(
        f"seconds from the first night frame to the alarm: {min(delays):.1f} to {max(delays):.1f}"
    )

    held_frames(model, normal[0].parent, scratch / "held.avi")


def held_frames(model: Path, frames: Path, held: Path) -> None:
    """ffmpeg's noise of strength 3 is about 2 levels. Its 6 is about 5, which is a camera fault."""
    stills = ["-framerate", "0.5", "-pattern_type", "glob", "-i", f"{frames}/*.jpg"]
    for strength, patience in ((3, 0.5), (3, 2.5), (6, 0.5)):
        noisy = ["-vf", f"fps=30,noise=alls={strength}:allf=t", "-c:v", "mjpeg", "-q:v", "2"]
        subprocess.run(["ffmpeg", "-v", "error", "-y", *stills, *noisy, held], check=True)
        print(
            f"held for 2 s, noise {strength}, patience {patience}:",
            alarms(watch(model, [held], "--patience", patience)),
        )


def near_copy(frame: Path, copy: Path, chance: random.Random) -> Path:
    """As a moment later: cropped by up to 3% a side, with up to 5% more or less light."""
    image = Image.open(frame)
    left, top, right, bottom = (chance.uniform(0, 0.03) * side for side in image.size * 2)
    moved = image.resize(image.size, box=(left, top, image.width - right, image.height - bottom))
    ImageEnhance.Brightness(moved).enhance(chance.uniform(0.95, 1.05)).save(copy, quality=90)
    return copy


def select(model: Path, scenes: Path, scratch: Path, kinds: list[str]) -> None:
    trained = {frame.name for frame in (scenes / "train").iterdir()}
    known = sorted([*scenes.glob("test/normal/*"), *scenes.glob("classes/*/*")])
    known = [frame for frame in known if frame.name not in trained]
    novel = sorted(frame for kind in kinds for frame in scenes.glob(f"test/novel/{kind}/*"))
    found: dict[str, list[int]] = {"random": [], "top-N": [], "select": []}
    for chance in map(random.Random, range(POOLS)):
        moments = {frame: frame for frame in chance.sample(novel, DISTINCT)}
        for index, frame in enumerate(list(moments)[:COPIED] * COPIES):
            moments[near_copy(frame, scratch / f"{index}.jpg", chance)] = frame
        pool = [*chance.sample(known, KNOWN), *moments]
        rows = list(csv.DictReader(oddroad("select", model, "--budget", len(pool), frames=pool)))
        by_score = sorted(rows, key=lambda row: -float(row["score"]))
        for name, order in zip(found, (chance.sample(rows, len(rows)), by_score, rows)):
            chosen = (Path(row["path"]) for row in order[:DISTINCT])
            found[name].append(len({moments[frame] for frame in chosen if frame in moments}))
    print(f"distinct frames of {', '.join(kinds)} in a budget of {DISTINCT}:", found)


def main() -> None:
    model, scenes = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        select(model, scenes, Path(scratch), ["night"])
        select(model, scenes, Path(scratch), ["night", "rainy", "rare", "snowy"])
        monitor(model, scenes, Path(scratch))


if __name__ == "__main__":
    main()
