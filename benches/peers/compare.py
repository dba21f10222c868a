#!/usr/bin/env python3
"""Times oddroad beside each peer that is installed, in one run, and prints the ratios.

PyTorch is used if this Python can import it. Burn is used if `burn-peer` is on the PATH:
`cargo install --locked --path benches/peers/burn` puts it there, in a quarter of an hour.
"""

import argparse
import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from running import HERE, built, measure, output_of


@dataclass(frozen=True)
class Match:
    """A peer's command, and the oddroad device and workload that it is compared with."""

    peer: str
    command: list[str]
    device: str
    workload: str
    size: str
    batch: str


def pytorch_matches(size: str, batch: str, has_gpu: bool) -> Iterator[Match]:
    if importlib.util.find_spec("torch") is None:
        print("PyTorch is not installed", file=sys.stderr)
        return
    setups = [("cpu", "eager"), ("cpu", "tuned")]
    cuda = "import torch; print(torch.cuda.is_available())"
    if has_gpu and output_of([sys.executable, "-c", cuda]).strip() == "True":
        setups += [("cuda", "eager"), ("cuda", "graph")]
    workloads = [
        ("ganomaly-train", size, batch),
        ("ganomaly-score", size, batch),
        ("convae-train", "640x400", "8"),
    ]
    for workload, size, batch in workloads:
        for device, mode in setups:
            options = ["--size", size, "--batch", batch, "--device", device, "--mode", mode]
            command = [sys.executable, str(HERE / "torch_peer.py"), workload, *options]
            ours = "cpu" if device == "cpu" else "gpu"
            yield Match(f"{device}, {mode}", command, ours, workload, size, batch)


def burn_matches(size: str, batch: str, has_adapter: bool) -> Iterator[Match]:
    program = shutil.which("burn-peer")
    if program is None or not has_adapter:
        print("Burn is not installed, or there is no adapter", file=sys.stderr)
        return
    yield Match("same adapter", [program, size, batch], "gpu", "ganomaly-train", size, batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--size", default="32", help="the side of GANomaly's frames, a power of two"
    )
    parser.add_argument("--batch", default="64", help="GANomaly's batch")
    parser.add_argument("--oddroad", help="a built binary; without it, cargo builds one")
    args = parser.parse_args()

    oddroad = args.oddroad or built("bin", "oddroad")
    best = output_of([oddroad, "devices"]).splitlines()[0]
    has_adapter = best.startswith("0")
    software = "software]" in best
    environment = os.environ | ({"PEER_SOFTWARE": "1"} if software else {})
    matches = [
        *pytorch_matches(args.size, args.batch, has_adapter and not software),
        *burn_matches(args.size, args.batch, has_adapter),
    ]
    if not matches:
        sys.exit("there is no peer to compare with")

    print(f"Adapter {' '.join(best.split())}")
    print("| Workload | Device | oddroad, ms | Peer | Peer, ms | Peer / oddroad |")
    print("|---|---|---|---|---|---|")
    for match in matches:
        shape = ["--size", match.size, "--batch", match.batch]
        ours = measure(
            [oddroad, "bench", match.workload, *shape, "--device", match.device, "--json"]
        )
        theirs = measure(match.command, environment)
        our_ms, their_ms = ours["median_ms"], theirs["median_ms"]
        print(
            f"| {match.workload}, {ours['size']}, batch {match.batch} "
            f"| {match.device} | {our_ms:.1f} | {theirs['peer']}, {match.peer} "
            f"| {their_ms:.1f} | {their_ms / our_ms:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
