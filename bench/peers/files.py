"""The safetensors package's side of loading a file onto the GPU."""

import torch
from safetensors.torch import load_file
from timing import wall


def load(path):
    return wall(1, lambda: load_file(path, device="cuda"), lambda _: torch.cuda.synchronize())
