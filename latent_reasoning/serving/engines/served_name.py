"""The name that ties a vLLM server to one backbone. The server refuses requests for any other."""

import hashlib
import weakref

import numpy as np
from transformers import PreTrainedModel

NAMES: weakref.WeakKeyDictionary[PreTrainedModel, tuple[list[int], str]] = weakref.WeakKeyDictionary()


def served_name(backbone: PreTrainedModel) -> str:
    """A digest of the weights' signs: training changes some of them, and loading in half precision changes none."""
    weights = dict(backbone.named_parameters())
    versions = [weight._version for weight in weights.values()]
    if backbone not in NAMES or NAMES[backbone][0] != versions:
        digest = hashlib.sha256()
        for name in sorted(weights):
            digest.update(np.packbits(weights[name].detach().signbit().cpu().numpy()).tobytes())
        NAMES[backbone] = versions, f"backbone-{digest.hexdigest()[:16]}"
    return NAMES[backbone][1]
