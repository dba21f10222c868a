#!/usr/bin/env python3
"""Turns netG.pth, from the GANomaly authors' code, into a file for `oddroad train --weights`.

    convert_ganomaly.py netG.pth netG.safetensors [MEAN STD]

MEAN and STD are what training normalised pixels by: 0.5 and 0.5 unless given. The authors' MNIST
loader uses 0.1307 and 0.3081. Needs torch and safetensors.
"""

import sys

import torch
from safetensors.torch import save_file

if len(sys.argv) not in (3, 5):
    sys.exit(__doc__)
checkpoint = torch.load(sys.argv[1], map_location="cpu", weights_only=True)
state = checkpoint.get("state_dict", checkpoint)
tensors = {key.removeprefix("module."): value.float().contiguous() for key, value in state.items()}
save_file(tensors, sys.argv[2], dict(zip(["mean", "std"], sys.argv[3:])) or None)
