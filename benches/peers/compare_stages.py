#!/usr/bin/env python3
"""Times oddroad's PCA and one-class SVM beside scikit-learn's, on the same points in one run.

Needs NumPy, scikit-learn, 8 GB of memory and 2 GB of temporary space.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from running import built, measure
from sklearn.decomposition import PCA
from sklearn.svm import OneClassSVM

RUNS = 3
T = TypeVar("T")
Matrix: TypeAlias = NDArray[np.float32]


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """A result, and the median time that it takes."""
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, median(seconds)


def clusters(rows: int, columns: int) -> Matrix:
    """Five overlapping clusters, with less spread along each later axis, as PCA leaves them."""
    random = np.random.default_rng(0)
    points = random.normal(size=(5, columns))[random.integers(5, size=rows)]
    points = (points + random.normal(size=(rows, columns))) / np.sqrt(1 + np.arange(columns))
    return np.asarray(points - points.mean(0), np.float32)


def features(rows: int, columns: int) -> Matrix:
    """200 directions whose variance falls as 1/k, under noise and off centre."""
    random = np.random.default_rng(0)
    strengths = 1 / np.sqrt(1 + np.arange(200, dtype=np.float32))
    directions = random.standard_normal((200, columns), np.float32)
    points = (random.standard_normal((rows, 200), np.float32) * strengths) @ directions
    for row in points:
        row += random.standard_normal(columns, np.float32) + 3
    return np.asarray(points, np.float32)


def ours(stage: str, points: Matrix, device: str) -> tuple[dict[str, float], Matrix]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "points")
        points.tofile(file)
        command = [built("bench", "stages"), stage, str(file), *map(str, points.shape), device]
        runs = [measure(command) for _ in range(RUNS)]
        times = {part: median(run[part] for run in runs) for part in ("fit", "score")}
        return times, np.fromfile(f"{file}.out", np.float32)


def row(work: str, shape: tuple[int, ...], our_time: float, their_time: float, note: str) -> None:
    print(
        f"| {work} | {shape[0]:,}x{shape[1]:,} | {our_time:.4f} | {their_time:.4f} "
        f"| {their_time / our_time:.1f} | {note} |",
        flush=True,
    )


def compare_svm(points: Matrix, device: str) -> None:
    times, scores = ours("svm", points, device)
    svm, fit = timed(lambda: OneClassSVM(nu=0.05).fit(points))
    decisions, score = timed(lambda: svm.decision_function(points))
    gap = np.abs(scores + decisions).max() / np.ptp(decisions)
    row("SVM fit", points.shape, times["fit"], fit, "")
    row("SVM score", points.shape, times["score"], score, f"differs by {gap:.0e} of the range")


def residual(points: Matrix, components: Matrix) -> float:
    """The worst |Cv - λv| / λ, which is zero for an exact component v of the covariance C."""
    mean = points.mean(0, dtype=np.float64)
    images = np.zeros(components.shape)
    for rows in np.array_split(points, 32):
        centred = rows - mean
        images += components @ centred.T @ centred
    variances = (images * components).sum(1, keepdims=True)
    return float(np.linalg.norm(images / variances - components, axis=1).max())


def compare_pca(points: Matrix, device: str) -> None:
    times, components = ours("pca", points, device)
    pca, fit = timed(lambda: PCA(7, svd_solver="randomized", random_state=0).fit(points))
    errors = [residual(points, it) for it in (components.reshape(7, -1), pca.components_)]
    note = f"worst residual {errors[0]:.0e} against {errors[1]:.0e}"
    row("PCA fit", points.shape, times["fit"], fit, note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    device = parser.parse_args().device
    print("| Work | Points | oddroad, s | scikit-learn, s | Ratio | Agreement |")
    print("|---|---|---|---|---|---|")
    for shape in [(4_057, 7), (50_000, 7), (20_000, 64)]:
        compare_svm(clusters(*shape), device)
    for shape in [(4_057, 128_000), (677, 4_608), (100_000, 300)]:
        compare_pca(features(*shape), device)


if __name__ == "__main__":
    main()
