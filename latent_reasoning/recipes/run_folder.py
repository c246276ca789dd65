"""What a training run's folder records, so that only the same run, on the same inputs, continues in it."""

import hashlib
import json
import logging
import re
from pathlib import Path

from datasets import Dataset

from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.recipes.migrations import RECORD_VERSION, REMOVED, migrated
from latent_reasoning.recipes.recipe_files import parse_flags, with_settings
from latent_reasoning.recipes.stage import Options, Stage
from latent_reasoning.runtime.folders import RECIPE_RECORD, write_json
from latent_reasoning.trainers.common.whole_checkpoints import is_whole_file

logger = logging.getLogger(__name__)

# The Trainer does not push names that start with an underscore.
INPUTS_RECORD, FINISHED_MARK, STAGES_FOLDER = "_inputs.json", "_finished", "_stages"
OVERWRITTEN = ("README.md", "config.json", "tokenizer*.json", "*.py")
FREE_TO_CHANGE = re.compile(
    r"disable_tqdm|report_to|run_name|push_to_hub|output_dir|min_codec_\w+|model_description|card_examples"
    r"|(log|logging|save|hub)_\w+"
)
NOT_OPTIONS = (*REMOVED, "format_version")
SECRETS = ("hub_token", "token")
ADVICE = "Choose another `--output_dir`."


def output_dir(options: Options) -> Path:
    if not options.get("output_dir"):
        raise ValueError("The recipe needs an `output_dir`.")
    return Path(str(options["output_dir"]))


def require_run_name(name: object, options: object) -> None:
    """For one of a comparison's `runs`."""
    if not (re.fullmatch(r"\w[\w.+-]*", str(name)) and isinstance(options, dict)):
        raise ValueError(f"The run {name!r} needs a name that can be a folder's, and a mapping of options.")


def is_finished(output_dir: str | Path) -> bool:
    """Whether the run ended, and its weights are still there."""
    weights = list(Path(output_dir).glob("*.safetensors"))
    return Path(output_dir, FINISHED_MARK).exists() and bool(weights) and all(map(is_whole_file, weights))


def record_recipe(options: Options) -> None:
    """Refuses a folder that holds weights from a different recipe. The caller holds the folder's lock."""
    folder = output_dir(options)
    record, current = folder / RECIPE_RECORD, json.loads(json.dumps(_flatten(options), default=str))
    earlier = read_json(record) if record.exists() else None
    if earlier is None and _holds_weights(folder):
        raise ValueError(f"{folder} already holds a model. {ADVICE}")
    if earlier is None and (own := [file.name for name in OVERWRITTEN for file in folder.glob(name)]):
        raise ValueError(f"{folder} holds {own[0]}, which saving a model could overwrite. {ADVICE}")
    if earlier is None or not _has_begun(folder):
        return write_json(record, {**current, "format_version": RECORD_VERSION})
    # Until the last stage begins its options may change, but another method would strand the earlier ones.
    names = filter(_is_decisive, earlier | current) if _holds_weights(folder) else ["method"]
    # Version 0.2 recorded no empty section.
    if changed := sorted(n for n in names if earlier.get(n) != current.get(n) and (n in earlier or current[n] != {})):
        raise ValueError(
            f"{folder} holds a run of a different recipe (changed: {', '.join(changed)}). {ADVICE} "
            "To go on with a run as it began, pass its folder in place of the recipe."
        )
    if not is_finished(folder):
        write_json(record, current | {name: earlier[name] for name in earlier.keys() & NOT_OPTIONS})


def as_begun(method: str, options: Options) -> Options:
    """The options that are in effect: a run that an earlier version began keeps that version's defaults."""
    return migrated(method, options, _former_record(Path(str(options.get("output_dir")))))


def recorded_recipe(folder: Path, flags: list[str]) -> Options:
    """The options that a run began with, and the logging, saving and Hub options that it was last given."""
    if not (folder / RECIPE_RECORD).exists():
        raise ValueError(f"{folder} is a folder, but no run has begun in it. Pass a recipe's YAML file.")
    record = {name: value for name, value in read_json(folder / RECIPE_RECORD).items() if name not in NOT_OPTIONS}
    return with_settings({}, {**record, "output_dir": str(folder), **parse_flags(flags)})


def trained_without(folder: Path, option: str) -> bool:
    """Whether the folder holds weights from a recipe that did not set this option."""
    record = folder / RECIPE_RECORD
    return _holds_weights(folder) and record.exists() and option not in {n.split(".")[0] for n in read_json(record)}


def is_edited(stage: Stage) -> bool:
    """Whether a local data file is newer than the folder's record: a cheap sign that its rows need comparing."""
    record = stage.folder / INPUTS_RECORD
    files = [file for source in map(Path, stage.sources) for file in (source, *source.glob("**/*")) if file.is_file()]
    return record.exists() and any(file.stat().st_mtime >= record.stat().st_mtime for file in files)


def record_inputs(stage: Stage) -> None:
    """Refuses to continue weights with other rows, or on another local model, than they were trained with."""
    record, current = stage.folder / INPUTS_RECORD, _digests(stage)
    if _holds_weights(stage.folder) and record.exists():
        earlier = read_json(record)
        if changed := [name for name in current if earlier.get(name, current[name]) != current[name]]:
            named = {"train_dataset": ", ".join(stage.sources), "eval_dataset": "The validation data"}
            raise ValueError(
                f"{(named | stage.starts_from)[changed[0]]} has changed since the run in {stage.folder} began. "
                f"Restore it, or choose another `--output_dir`. To go on all the same, delete {record}."
            )
        return
    if _holds_weights(stage.folder):
        logger.warning("%s has no record of its data, so it goes on with the data as it is now.", stage.folder)
    write_json(record, current)


def _digests(stage: Stage) -> dict[str, str]:
    decisive = ("train_dataset", "eval_dataset") if stage.args.load_best_model_at_end else ("train_dataset",)
    digests = {name: _rows_digest(rows) for name in decisive if isinstance(rows := stage.data.get(name), Dataset)}
    for name, model in stage.starts_from.items():
        for weights in sorted(Path(str(model)).glob("*.safetensors")):
            with weights.open("rb") as file:
                digests[name] = digests.get(name, "") + hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def _rows_digest(rows: Dataset) -> str:
    """Of the rows as they were read, so that a file saved again in another encoding is the same data."""
    digest = hashlib.sha256()
    for batch in rows.iter(batch_size=1000):
        digest.update(json.dumps(batch, sort_keys=True, default=str).encode())
    return digest.hexdigest()


def _former_record(folder: Path) -> Options | None:
    """That of a run which an earlier version began, once any of its stages has weights."""
    if not _has_begun(folder) or not (folder / RECIPE_RECORD).exists():
        return None
    record = read_json(folder / RECIPE_RECORD)
    if record.get("format_version", 0) > RECORD_VERSION:
        raise ValueError(f"The run in {folder} was begun by a later version. Upgrade latent-reasoning.")
    return None if "format_version" in record else record


def _holds_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors")) or any(folder.glob("checkpoint-*"))


def _has_begun(folder: Path) -> bool:
    return any(map(_holds_weights, [folder, *folder.glob(f"{STAGES_FOLDER}/*")]))


def _is_decisive(name: str) -> bool:
    last = name.rpartition(".")[2]
    return not FREE_TO_CHANGE.fullmatch(last) and last not in (*NOT_OPTIONS, *SECRETS)


def _flatten(options: Options, prefix: str = "") -> Options:
    flat = {}
    for name, value in options.items():
        if isinstance(value, dict) and value:
            flat.update(_flatten(value, f"{prefix}{name}."))
        elif name not in SECRETS:
            flat[f"{prefix}{name}"] = value
    return flat
