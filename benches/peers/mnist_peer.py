#!/usr/bin/env python3
"""examples/mnist.rs in PyTorch, under the same protocol. Needs torch, scikit-learn and Pillow."""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch_peer import Ganomaly, trainer

BATCH = 64
CALIBRATION = 1000


def load(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    digits = read(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    resized = np.stack([Image.fromarray(it).resize((32, 32), Image.BILINEAR) for it in digits])
    labels = torch.tensor(read(f"{part}-labels-idx1-ubyte.gz", 8))
    return torch.from_numpy(resized)[:, None] / 127.5 - 1, labels


def both_scores(model: Ganomaly, images: Tensor) -> Tensor:
    latent = model.first(images)
    fake = model.decoder(latent)
    errors = [(latent - encoder(fake)).square() for encoder in (model.second, model.first)]
    return torch.stack([error.flatten(1).mean(1) for error in errors], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--novel", default="0,1,2,3,4,5,6,7,8,9")
    parser.add_argument("--frames", type=int)
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    (images, labels), (tests, truth) = load(args.folder, "train"), load(args.folder, "t10k")
    print("| Novel class | `latent` | `same-encoder` |\n|---|---|---|")
    for digit in map(int, args.novel.split(",")):
        torch.manual_seed(args.seed)
        model = Ganomaly(32, channels=1).to(args.device, memory_format=torch.channels_last)
        step, known = trainer(model), images[labels != digit][:-CALIBRATION][: args.frames]
        for _ in range(args.epochs):
            order = torch.randperm(len(known))
            for batch in torch.cat([order, order[: -len(order) % BATCH]]).split(BATCH):
                step(known[batch].to(args.device))
        model.eval()
        with torch.no_grad():
            scores = torch.cat(
                [both_scores(model, it.to(args.device)) for it in tests.split(BATCH)]
            )
        cells = [f"{roc_auc_score(truth == digit, column):.3f}" for column in scores.cpu().T]
        print(f"| {digit} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
