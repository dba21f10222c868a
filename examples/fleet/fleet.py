#!/usr/bin/env python3
"""Scores a fleet's frames and videos on a Ray cluster, and writes what one `oddroad score` would.

    fleet.py MODEL LIST --out scores.csv [--gpus 1] [--every 10]

LIST is a UTF-8 file with an image or a video on each line. Every node needs `oddroad` on its PATH,
and must see those files and this working folder at the same paths. RAY_ADDRESS names the cluster,
and without it Ray starts one on this machine. The exit codes are oddroad's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path

import ray

IMAGES = (b".jpg", b".jpeg", b".png", b".bmp", b".ppm", b".pgm", b".tif", b".tiff", b".webp")
SOME_UNREADABLE = 3
LEFT_OUT = ("warning: cannot", "warning: left out")
RETRIES = 3
# The shards under way or waiting to be written, which bounds the driver's memory.
WINDOW = 4096


def shards(lines: Iterable[bytes], size: int) -> Iterator[list[bytes]]:
    """Runs of up to `size` images. A video is a shard of its own."""
    paths = filter(None, (line.removeprefix(b"\xef\xbb\xbf").strip() for line in lines))
    for images, run in groupby(paths, lambda path: path.lower().endswith(IMAGES)):
        while shard := list(islice(run, size if images else 1)):
            yield shard


def score(model: bytes, shard: list[bytes], folder: Path, every: int) -> tuple[bytes, list[str]]:
    """A shard's CSV, and a warning for each input that could not be read."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model").write_bytes(model)
        command = ["oddroad", "score", f"{scratch}/model", "-", f"--every={every}"]
        command += [f"--device={gpu}" for gpu in ray.get_gpu_ids()[:1]]
        done = subprocess.run(command, input=b"\n".join(shard), capture_output=True, cwd=folder)
    messages = done.stderr.decode(errors="replace")
    if done.returncode not in (0, SOME_UNREADABLE):
        raise RuntimeError(f"oddroad failed on the shard from {shard[0]!r}:\n{messages}")
    return done.stdout, [it for it in messages.splitlines() if it.startswith(LEFT_OUT)]


def results(args: argparse.Namespace) -> Iterator[tuple[bytes, list[str]]]:
    """Each shard's, in order. Ray runs a shard again if it fails or its worker dies."""
    needs = {"num_cpus": args.cpus, "num_gpus": args.gpus}
    task = ray.remote(max_retries=RETRIES, retry_exceptions=True, **needs)(score)
    model = ray.put(args.model.read_bytes())
    pending: deque[ray.ObjectRef] = deque()
    with args.list.open("rb") as lines:
        for shard in shards(lines, args.shard):
            pending.append(task.remote(model, shard, Path.cwd(), args.every))
            if len(pending) == WINDOW:
                yield ray.get(pending.popleft())
    while pending:
        yield ray.get(pending.popleft())


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("list", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a new CSV file")
    parser.add_argument("--shard", type=int, default=2000, help="images in a task")
    parser.add_argument("--every", type=int, default=1, help="take one in N frames of each video")
    parser.add_argument("--cpus", type=float, default=2, help="CPUs for a task")
    parser.add_argument("--gpus", type=float, default=0, help="GPUs for a task: 1, or a share")
    args = parser.parse_args()
    if args.out.exists() or args.shard < 1:
        parser.error("--out must not exist, and --shard must be at least 1")

    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(include_dashboard=False, ignore_reinit_error=True)
    unreadable = False
    with tempfile.TemporaryDirectory(dir=args.out.parent) as scratch:
        with Path(scratch, "rows").open("wb") as draft:
            for index, (rows, warnings) in enumerate(results(args)):
                draft.write(rows.partition(b"\n")[2] if index else rows)
                sys.stderr.writelines(f"{warning}\n" for warning in warnings)
                unreadable |= bool(warnings)
        Path(scratch, "rows").rename(args.out)
    return SOME_UNREADABLE if unreadable else 0


if __name__ == "__main__":
    sys.exit(main())
