#!/usr/bin/env python3
"""What a few lines of Python reach with pretrained features: the accuracy peer.

    quality_peer.py scenes  TRAIN NORMAL NOVEL     NOVEL holds one folder per kind of novelty
    quality_peer.py objects TRAIN IMAGES MASKS
    quality_peer.py score   BANK FRAMES            scores a folder by the first recipe, for timing

Needs torch, timm, transformers, scikit-learn and Pillow. Prints one JSON line.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.metrics import average_precision_score, roc_auc_score
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoModel

MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
STD = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


def embed(network: Callable[[Tensor], Tensor], files: list[Path], size: tuple[int, int]) -> Tensor:
    """Unit-length features of each file."""

    def load(file: Path) -> Tensor:
        pixels = np.array(Image.open(file).convert("RGB").resize(size, Image.BICUBIC))
        return (torch.from_numpy(pixels).permute(2, 0, 1) / 255 - MEAN) / STD

    batches = (
        torch.stack([load(file) for file in files[i : i + 16]]) for i in range(0, len(files), 16)
    )
    return F.normalize(torch.cat([network(batch) for batch in batches]), dim=-1)


def resnet_features() -> Callable[[Path], Tensor]:
    options = {"pretrained": True, "features_only": True, "out_indices": (3,)}
    resnet = timm.create_model("resnet18.a1_in1k", **options).eval()
    return lambda folder: embed(
        lambda x: resnet(x)[0].mean((2, 3)), sorted(folder.iterdir()), (224, 126)
    )


def score(bank: Path, frames: Path) -> dict[str, float]:
    """If BANK does not exist, the frames' own features are saved there."""
    features = resnet_features()(frames)
    if not bank.exists():
        torch.save(features, bank)
    return {"mean_score": 1 - (features @ torch.load(bank).T).topk(20).values.mean()}


def scenes(train: Path, normal: Path, novel: Path) -> dict[str, float]:
    """AUROC of the mean cosine distance to 20 neighbours, on ResNet-18's pooled third stage."""
    features = resnet_features()
    bank = features(train)

    def scores(folder: Path) -> list[float]:
        return (1 - (features(folder) @ bank.T).topk(20).values.mean(1)).tolist()

    known = scores(normal)
    kinds = {kind.name: scores(kind) for kind in sorted(novel.iterdir())}
    return {
        kind: roc_auc_score([0] * len(known) + [1] * len(s), known + s) for kind, s in kinds.items()
    }


def objects(train: Path, images: Path, masks: Path) -> dict[str, float]:
    """Pixel metrics of each DINOv2-small patch's distance to the nearest of 20,000 known ones."""
    dino = AutoModel.from_pretrained("facebook/dinov2-small").eval()

    def patches(files: list[Path]) -> Tensor:
        return embed(lambda x: dino(x).last_hidden_state[:, 1:], files, (448, 252))

    known = patches(sorted(train.iterdir())[:100]).flatten(0, 1)
    bank = known[torch.randperm(len(known))[:20_000]]
    files = sorted(images.iterdir())
    truth, scores = [], []
    for file, grid in zip(files, patches(files)):
        mask = np.array(Image.open(masks / f"{file.stem}.png")) > 0
        distances = torch.cdist(grid, bank).amin(1).view(1, 1, 252 // 14, 448 // 14)
        truth.append(mask.ravel())
        scores.append(F.interpolate(distances, mask.shape, mode="bilinear").numpy().ravel())
    pixels = np.concatenate(truth), np.concatenate(scores)
    return {"pixel_auroc": roc_auc_score(*pixels), "pixel_ap": average_precision_score(*pixels)}


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    recipes: dict[str, Callable[..., dict[str, float]]] = {
        "scenes": scenes,
        "objects": objects,
        "score": score,
    }
    torch.manual_seed(0)
    with torch.no_grad():
        figures = recipes[sys.argv[1]](*map(Path, sys.argv[2:]))
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))
