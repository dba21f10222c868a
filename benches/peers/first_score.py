#!/usr/bin/env python3
"""PyTorch's way from a cold process to one GANomaly score.

    first_score.py DEVICE WEIGHTS FRAME

FRAME is a 32x32 PPM file. If WEIGHTS does not exist, fresh ones are saved there.
"""

import sys
from pathlib import Path

import torch
from torch_peer import Ganomaly

if __name__ == "__main__":
    device, weights, frame = sys.argv[1:]
    model = Ganomaly(32)
    if not Path(weights).exists():
        torch.save(model.state_dict(), weights)
    model.load_state_dict(torch.load(weights))
    pixels = bytearray(Path(frame).read_bytes()[-32 * 32 * 3 :])
    image = torch.frombuffer(pixels, dtype=torch.uint8).view(1, 32, 32, 3).permute(0, 3, 1, 2)
    with torch.no_grad():
        print(model.to(device).eval().score(image.to(device) / 127.5 - 1).item())
