#!/usr/bin/env python3
"""Times oddroad beside each peer that is installed, in one run, and prints the ratios.

With `--oddroad BINARY` it needs only this folder and Python, so it can go to another machine.
PyTorch is used if this Python can import it, and on CUDA too where there is a GPU. The `pretrained`
part and `--frames` also need timm, transformers and scikit-learn. Burn is used if
`burn-peer` is on the PATH: `cargo install --locked --path benches/peers/burn` puts it there, in a
quarter of an hour.
"""

import argparse
import importlib.util
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from running import HERE, built, measure, output_of

WORK = {
    "usual": [
        "ganomaly-train --size 32 --batch 64",
        "ganomaly-train --size 64 --batch 16",
        "convae-train --size 640x400 --batch 8",
        "ganomaly-score --size 32 --batch 64",
        "ganomaly-score --size 32 --batch 1",
    ],
    "pretrained": [
        "resnet-score --size 224x126 --batch 8",
        "resnet-score --size 224x126 --batch 1",
        "resnet-score --size 641x359 --batch 3",
        "siglip-score --size 224 --batch 2",
        "dino-score --size 448x252 --batch 2",
        "dino-score --size 896x504 --batch 1",
    ],
    "odd": [
        "ganomaly-train --size 32 --batch 1",
        "ganomaly-train --size 16 --batch 7",
        "ganomaly-train --size 32 --batch 256 --grey",
        "ganomaly-score --size 128 --batch 1",
        "ganomaly-score --size 64 --batch 7 --grey",
        "convae-train --size 317x181 --batch 1",
        "convae-train --size 127x75 --batch 7 --grey",
        "convae-train --size 33x19 --batch 256",
    ],
}


@dataclass(frozen=True)
class Peer:
    """A way to run a peer, and the options that oddroad is compared with it under."""

    name: str
    theirs: str
    ours: str


ON_CPU = [
    Peer("PyTorch", "--device cpu --mode eager", "--device cpu"),
    Peer("PyTorch, tuned", "--device cpu --mode tuned", "--device cpu"),
]
ON_CUDA = [
    Peer("PyTorch", "--device cuda --mode eager", "--device gpu"),
    Peer("PyTorch, no TF32", "--device cuda --mode eager --strict", "--device gpu"),
    Peer("PyTorch, tuned", "--device cuda --mode tuned", "--device gpu"),
    Peer("PyTorch, CUDA graph", "--device cuda --mode graph", "--device gpu"),
    Peer("PyTorch, CUDA graph, no TF32", "--device cuda --mode graph --strict", "--device gpu"),
]
MIXED = [
    Peer("PyTorch", "--device cuda --mode eager", "--device gpu --precision mixed"),
    Peer(
        "PyTorch, bf16 graph", "--device cuda --mode graph --amp", "--device gpu --precision mixed"
    ),
]

# The work, oddroad's options and milliseconds, and the peer and its milliseconds.
Row = tuple[str, str, float, str, float]


def our_time(oddroad: str, work: str, options: str) -> float:
    return float(measure([oddroad, "bench", *f"{work} {options} --json".split()])["median_ms"])


def against_pytorch(
    oddroad: str, works: list[str], peers: list[Peer], seconds: float
) -> Iterator[Row]:
    import torch_peer

    for work in works:
        timed = f"{work} --seconds {seconds}"
        ours: dict[str, float] = {}
        for peer in peers:
            if peer.ours not in ours:
                ours[peer.ours] = our_time(oddroad, timed, peer.ours)
            theirs = torch_peer.median_ms(torch_peer.options_from(f"{timed} {peer.theirs}".split()))
            yield work, peer.ours, ours[peer.ours], peer.name, theirs


def against_burn(oddroad: str, burn: str, software: bool) -> Iterator[Row]:
    environment = os.environ | ({"PEER_SOFTWARE": "1"} if software else {})
    for size, batch in [("32", "64"), ("64", "16")]:
        work = f"ganomaly-train --size {size} --batch {batch}"
        ours = our_time(oddroad, work, "--device gpu")
        theirs = measure([burn, size, batch, "1" if software else "20"], environment)
        yield work, "--device gpu", ours, "Burn, same adapter", theirs["median_ms"]


def whole_process(command: list[str], runs: int = 5) -> float:
    """The median of some runs, after one that warms the caches."""
    times = []
    for _ in range(1 + runs):
        start = time.perf_counter()
        output_of(command)
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def first_score(oddroad: str, devices: list[str], theirs: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        frames = [Path(name, f"{number}.ppm") for number in range(40)]
        for frame in frames:
            frame.write_bytes(b"P6 32 32 255\n" + random.randbytes(32 * 32 * 3))
        model, frame_name = str(Path(name, "model")), str(frames[0])
        recipe = ["--method", "ganomaly", "--size", "32", "--epochs", "1", "--device", "cpu"]
        output_of([oddroad, "train", name, "--out", model, *recipe])
        script = [sys.executable, str(HERE / "first_score.py")]
        peer = whole_process([*script, theirs, f"{model}.pt", frame_name])
        for device in devices:
            ours = whole_process([oddroad, "score", model, frame_name, "--device", device])
            yield "process start to first score", f"--device {device}", ours, "PyTorch", peer


def whole_command(oddroad: str, frames: str) -> Row:
    """`resnet` beside the Python recipe, both on the CPU."""
    with tempfile.TemporaryDirectory() as name:
        model = str(Path(name, "model"))
        output_of([oddroad, "train", frames, "--out", model, "--method", "resnet"])
        ours = whole_process([oddroad, "score", model, frames, "--device", "cpu"], 3)
        recipe = [sys.executable, str(HERE / "quality_peer.py"), "score", f"{model}.pt", frames]
        return "score FRAMES", "--device cpu", ours, "the Python recipe", whole_process(recipe, 3)


def can_mix(oddroad: str) -> bool:
    try:
        our_time(oddroad, "convae-train --size 8 --batch 1 --seconds 0", MIXED[0].ours)
    except SystemExit as refusal:
        print(refusal, file=sys.stderr)
        return False
    return True


def rows(oddroad: str, parts: list[str], frames: str | None, seconds: float) -> Iterator[Row]:
    best = output_of([oddroad, "devices"]).splitlines()[0]
    print(f"Adapter {' '.join(best.split())}", file=sys.stderr)
    has_adapter, software = best.startswith("0"), "software]" in best
    if importlib.util.find_spec("torch") is None:
        print("PyTorch is not installed", file=sys.stderr)
    else:
        import torch

        cuda = has_adapter and not software and torch.cuda.is_available()
        cudnn = f", cuDNN {torch.backends.cudnn.version()}" if cuda else " on the CPU"
        print(f"PyTorch {torch.__version__}{cudnn}", file=sys.stderr)
        peers = ON_CUDA + (MIXED if can_mix(oddroad) else []) if cuda else ON_CPU
        if "pretrained" in parts and not all(
            map(importlib.util.find_spec, ["timm", "transformers"])
        ):
            print("timm or transformers is not installed, for `pretrained`", file=sys.stderr)
            parts = [part for part in parts if part != "pretrained"]
        works = [work for part in parts for work in WORK.get(part, [])]
        yield from against_pytorch(oddroad, works, peers, seconds)
        if "start" in parts:
            devices = ["auto", "cpu", *(["gpu"] if software else [])]
            yield from first_score(oddroad, devices, "cuda" if cuda else "cpu")
        if frames:
            yield whole_command(oddroad, frames)
    if "burn" in parts:
        if (burn := shutil.which("burn-peer")) and has_adapter:
            yield from against_burn(oddroad, burn, software)
        else:
            print("Burn is not installed, or there is no adapter", file=sys.stderr)


def main() -> None:
    parts = [*WORK, "start", "burn"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=parts, help="parts to run")
    parser.add_argument("--oddroad", help="a built binary; without it, cargo builds one")
    parser.add_argument("--frames", help="a folder of images to time the whole command on")
    parser.add_argument("--seconds", type=float, default=2.0, help="the least time to measure for")
    args = parser.parse_args()

    measured = rows(args.oddroad or built("bin", "oddroad"), args.only, args.frames, args.seconds)
    for number, (work, options, ours, peer, theirs) in enumerate(measured):
        if number == 0:
            print("\n| Work | oddroad | ms | Peer | ms | Peer / oddroad |\n" + "|---" * 6 + "|")
        figures = f"{ours:.2f} | {peer} | {theirs:.2f} | {theirs / ours:.2f}"
        print(f"| {work} | {options} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
