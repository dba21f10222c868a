#!/usr/bin/env python3
"""Writes mild camera faults over clean frames, for `oddroad eval`. Needs NumPy and Pillow.

    camera_faults.py FRAMES OUT     makes a folder in OUT for each fault

These faults are for testing. They share no code with those that training simulates, are made on the
whole frame before it is resized, and go through JPEG. A folder's name starts with the right `why`.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.float64]


def convolved(pixels: Pixels, kernel: Pixels) -> Pixels:
    reach, (height, width) = len(kernel) // 2, pixels.shape[:2]
    padded = np.pad(pixels, [(reach, reach), (reach, reach), (0, 0)], mode="edge")
    total = np.zeros_like(pixels)
    for y, x in np.argwhere(kernel):
        total += kernel[y, x] * padded[y : y + height, x : x + width]
    return total / float(kernel.sum())


def disc(radius: float) -> Pixels:
    offsets = np.arange(-np.ceil(radius), np.ceil(radius) + 1)
    return np.array(np.clip(radius + 0.5 - np.hypot(offsets[:, None], offsets), 0, 1))


def clouds(pixels: Pixels, cells: int, random: Generator) -> Pixels:
    """Smooth noise of the frame's size, with this many cells down it."""
    height, width = pixels.shape[:2]
    coarse = random.normal(size=(cells, cells * width // height)).astype(np.float32)
    smooth = Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(smooth, np.float64)[..., None]


def defocus(pixels: Pixels, _: Generator) -> Pixels:
    return convolved(pixels, disc(2 * pixels.shape[1] / 480))


def motion(pixels: Pixels, random: Generator) -> Pixels:
    reach, angle = pixels.shape[1] // 100, random.uniform(0, np.pi)
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1))
    for step in np.linspace(-reach, reach, 50):
        kernel[reach + round(step * np.sin(angle)), reach + round(step * np.cos(angle))] += 1
    return convolved(pixels, kernel)


def drops(pixels: Pixels, random: Generator) -> Pixels:
    """25 drops, each a hemisphere that shows a wide view upside down."""
    height, width = pixels.shape[:2]
    rows, columns = np.mgrid[:height, :width]
    soft, wet = convolved(pixels, disc(width / 200)), pixels.copy()
    for _ in range(25):
        y, x, radius = random.uniform([0, 0, height / 35], [height, width, height / 12])
        distance = np.hypot((rows - y) / 1.15, columns - x) / radius
        inside = distance < 1
        bend = 1 + 2 * distance[inside] ** 2
        seen_rows = (y - (rows[inside] - y) * bend).astype(int).clip(0, height - 1)
        seen_columns = (x - (columns[inside] - x) * bend).astype(int).clip(0, width - 1)
        share = np.clip(5 * (1 - distance[inside]), 0, 1)[:, None]
        wet[inside] += share * (soft[seen_rows, seen_columns] - wet[inside])
    return wet


def mud(pixels: Pixels, random: Generator, share: float = 0.1) -> Pixels:
    field = clouds(pixels, 6, random) + 0.3 * clouds(pixels, 20, random)
    cover = np.clip(0.5 + 3 * (field - np.quantile(field, 1 - share)), 0, 1)
    earth = np.array([0.33, 0.25, 0.16]) * (1 + 0.12 * clouds(pixels, 30, random))
    return np.array(pixels + cover * (earth - pixels))


def blocked(pixels: Pixels, random: Generator) -> Pixels:
    """A quarter, behind a straight edge at any angle."""
    rows, columns = np.mgrid[: pixels.shape[0], : pixels.shape[1]]
    angle = random.uniform(0, 2 * np.pi)
    along = rows * np.sin(angle) + columns * np.cos(angle)
    cover = np.clip(0.5 + (np.quantile(along, 0.25) - along) / 12, 0, 1)[..., None]
    return np.array(pixels + cover * (random.uniform(0.03, 0.25) - pixels))


def exposed(pixels: Pixels, stops: float) -> Pixels:
    light = np.where(pixels < 0.04045, pixels / 12.92, ((pixels + 0.055) / 1.055) ** 2.4) * 2**stops
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def fog(pixels: Pixels, random: Generator) -> Pixels:
    veil = 0.4 + 0.06 * clouds(pixels, 3, random)
    return pixels + veil * (0.8 - pixels)


def roll(pixels: Pixels, random: Generator) -> Pixels:
    """10 degrees either way, cropped to what was seen."""
    picture = Image.fromarray((255 * pixels).round().astype(np.uint8))
    turned = np.asarray(picture.rotate(random.choice([-10, 10]), Image.Resampling.BICUBIC))
    top, left = picture.height // 8, picture.width // 8
    return np.array(turned[top:-top, left:-left] / 255)


def cast(pixels: Pixels, random: Generator) -> Pixels:
    """15% more of one channel, and 15% less of another."""
    return np.array(pixels * random.permutation([1.15, 1.0, 0.85]))


def noise(pixels: Pixels, random: Generator) -> Pixels:
    """Shot noise, of 12 levels in the middle tones."""
    return np.array(random.poisson(225 * pixels) / 225)


FAULTS: dict[str, Callable[[Pixels, Generator], Pixels]] = {
    "blurred-defocus": defocus,
    "blurred-motion": motion,
    "soiled-drops": drops,
    "soiled-mud": mud,
    "blocked-quarter": blocked,
    "dark-two-stops": lambda pixels, _: exposed(pixels, -2),
    "overexposed-two-stops": lambda pixels, _: exposed(pixels, 2),
    "hazy-fog": fog,
    "moved-roll": roll,
    "colour-cast": cast,
    "noisy-shot": noise,
}


def main(frames: Path, out: Path) -> None:
    random = np.random.default_rng(0)
    for file in sorted(frames.iterdir()):
        pixels = np.asarray(Image.open(file).convert("RGB")) / 255
        for name, fault in FAULTS.items():
            (out / name).mkdir(parents=True, exist_ok=True)
            faulty = (255 * fault(pixels, random).clip(0, 1)).round().astype(np.uint8)
            Image.fromarray(faulty).save(out / name / f"{file.stem}.jpg", quality=92)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
