"""Tells a checkpoint that a run can continue from exactly from one that lacks a part.

The Trainer itself goes on without an optimiser or a random state that it cannot find, and ends with other weights.
"""

import logging
import shutil
import zipfile
from pathlib import Path

from safetensors import SafetensorError, safe_open
from transformers.trainer import TRAINER_STATE_NAME

from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.runtime.folders import write_json

logger = logging.getLogger(__name__)

PARTS_NAME = "_parts.json"
NOT_NEEDED = (".md", ".py", ".pyc", ".partial")  # to continue; and people edit the first two
# What a checkpoint with no list of its parts must hold, if it holds any of them. DeepSpeed has a layout of its own.
TRAINING_STATE = {"optimizer*": "optimizer.pt", "scheduler.pt": "scheduler.pt", "rng_state*.pth": "rng_state.pth"}


def list_parts(checkpoint: Path) -> None:
    files = (file for file in checkpoint.rglob("*") if file.is_file() and file.suffix not in NOT_NEEDED)
    sizes = {file.relative_to(checkpoint).as_posix(): file.stat().st_size for file in files if file.name != PARTS_NAME}
    write_json(checkpoint / PARTS_NAME, sizes)


def require_whole(checkpoint: Path, num_processes: int) -> None:
    if not checkpoint.is_dir():
        raise ValueError(f"There is no checkpoint {checkpoint}.")
    if damage := find_damage(checkpoint):
        raise ValueError(f"{checkpoint} is damaged: {damage}.")
    if not (saved := len(list(checkpoint.glob("rng_state*.pth")))):
        logger.warning("%s holds weights only, so the optimiser and its schedule start anew.", checkpoint)
    elif saved != num_processes:
        message = "%s holds the random state of %d processes, and %d run now, so the noise will differ."
        logger.warning(message, checkpoint, saved, num_processes)


def find_damage(checkpoint: Path) -> str | None:
    """What is wrong with the checkpoint, if anything."""
    listed = checkpoint / PARTS_NAME
    if listed.exists() and is_whole_file(listed):
        sizes = read_json(listed)
    else:
        sizes = {file.name: None for file in checkpoint.iterdir() if file.is_file() and file.name != PARTS_NAME}
        absent = [name for pattern, name in TRAINING_STATE.items() if not any(checkpoint.glob(pattern))]
        if 0 < len(absent) < len(TRAINING_STATE) and not any(checkpoint.glob("global_step*")):
            return f"it lacks {absent[0]}"
    for name, size in {**sizes, TRAINER_STATE_NAME: None}.items():
        if not (checkpoint / name).is_file():
            return f"it lacks {name}"
        if not is_whole_file(checkpoint / name, size):
            return f"its {name} is cut off"
    return None


def is_whole_file(file: Path, size: int | None = None) -> bool:
    """By its format where that shows a cut, since such a file may be edited. Otherwise, by the `size` that it had."""
    try:
        if file.suffix == ".json":
            read_json(file)
        elif file.suffix == ".safetensors":
            safe_open(file, "pt")
        elif file.suffix in (".pt", ".pth"):
            return zipfile.is_zipfile(file)
        elif size is not None:
            return file.stat().st_size == size
    except (ValueError, SafetensorError, FileNotFoundError):
        return False
    return True


def last_whole_checkpoint(folder: Path, remove_unfinished: bool = False) -> str | None:
    """The newest whole one. It is an error if some were finished and all of those are damaged.

    The Trainer writes trainer_state.json last, so a save without it was interrupted. `save_total_limit` would count
    such a one, and could drop a whole one in its favour.
    """
    steps = {int(path.name[11:]): path for path in folder.glob("checkpoint-*") if path.name[11:].isdigit()}
    damaged, whole = [], None
    for _, checkpoint in sorted(steps.items(), reverse=True):
        if not is_whole_file(checkpoint / TRAINER_STATE_NAME):
            logger.warning("%s has no whole %s, so it is passed over.", checkpoint, TRAINER_STATE_NAME)
            if remove_unfinished:
                shutil.rmtree(checkpoint)
        elif damage := find_damage(checkpoint):
            damaged.append(f"{checkpoint} is damaged: {damage}.")
        else:
            whole = checkpoint
            break
    if damaged and whole is None:
        raise ValueError(f"{damaged[0]} No earlier one is whole. Restore the file, or move it away to start anew.")
    for message in damaged:
        logger.warning("%s Going back to %s.", message, whole)
    return str(whole) if whole else None
