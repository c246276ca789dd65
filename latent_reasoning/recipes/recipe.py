"""Runs any recipe: checks its options, guards its folder, and continues where it stopped."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from transformers import AutoModel, PreTrainedConfig, Trainer

from latent_reasoning.recipes.methods import find_method
from latent_reasoning.recipes.pace import Pace
from latent_reasoning.recipes.run_folder import (
    FINISHED_MARK,
    is_edited,
    is_finished,
    output_dir,
    record_inputs,
    record_recipe,
)
from latent_reasoning.recipes.stage import Options, Stage
from latent_reasoning.runtime.failures import writing
from latent_reasoning.runtime.folders import locked, refuse_unfinished
from latent_reasoning.runtime.processes import join_processes, on_main
from latent_reasoning.trainers.common.portable_trainer import final_validation
from latent_reasoning.trainers.common.whole_checkpoints import last_whole_checkpoint

logger = logging.getLogger(__name__)

WORK = "training run"


def plan_stages(options: Options) -> list[Stage]:
    """The recipe's stages in order, with every option checked. Nothing is read, written or trained."""
    method = find_method(options.get("method", "flm" if "task" in options else None))
    output_dir(options)
    return method.planner(options)


def prepare_trainer(stage: Stage) -> Trainer:
    stage.check(stage.data)
    trainer = stage.build_trainer(stage.build_model(stage.data), stage.data)
    trainer.dataset_names, trainer.card_settings = stage.sources, {"method": Path(stage.name).name}
    return trainer


def run_recipe(options: Options, when_finished: Callable[[Stage], None] | None = None) -> None:
    """Trains the stages that are not finished. Under a launcher, every process calls this."""
    stages = plan_stages(options)
    join_processes()
    if on_main(lambda: is_finished(stages[-1].folder)):
        stages = stages[-1:]
    elif source := options.get("model_name_or_path"):
        refuse_unfinished(str(source))
    with ExitStack() as locks:
        for stage in reversed(stages):  # the last stage's folder is the run's own, and holds the others
            locks.enter_context(_held(stage.folder))
            on_main(partial(record_recipe, stage.options))
        for index, stage in enumerate(stages):
            if index:
                forget_last_trainer(options)
            _run_stage(stage)
            if when_finished is not None:
                when_finished(stage)


def forget_last_trainer(options: Options) -> None:
    gc.collect()  # a trainer is full of cycles, and holds its optimiser's memory
    plan_stages(options)  # new arguments reset Accelerate, which takes one precision and one DeepSpeed engine


def claim_output_dir(options: Options) -> None:
    """Records the recipe in its `output_dir`, and refuses a folder that is in use or holds another recipe's weights."""
    with _held(output_dir(options)):
        on_main(lambda: record_recipe(options))


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """The main process locks the folder, and no other goes on before it has. A finished run is only read."""
    with ExitStack() as lock:
        on_main(lambda: lock.enter_context(nullcontext() if is_finished(folder) else locked(folder, WORK)))
        yield


def _run_stage(stage: Stage) -> None:
    finished = on_main(lambda: is_finished(stage.folder))
    if not finished or on_main(lambda: is_edited(stage)):
        stage.data  # noqa: B018 (every process reads it at once)
        on_main(lambda: record_inputs(stage))
    if not finished:
        with writing(stage.folder):
            _train(prepare_trainer(stage), stage.name)
    elif stage.args.push_to_hub:
        on_main(lambda: _push_finished(stage))


def _train(trainer: Trainer, name: str) -> None:
    args, folder = trainer.args, Path(trainer.args.output_dir)
    if args.should_save and (folder / FINISHED_MARK).exists():
        logger.warning("The finished weights in %s are missing or cut off, so they are made again.", folder)
        (folder / FINISHED_MARK).unlink()
    last = on_main(lambda: last_whole_checkpoint(folder, remove_unfinished=bool(args.save_total_limit)))
    trainer.add_callback(Pace(name))
    trainer.train(resume_from_checkpoint=last or args.resume_from_checkpoint)
    if trainer.eval_dataset is not None and not final_validation(trainer.state, args.load_best_model_at_end):
        trainer.evaluate()
    trainer.save_model()
    trainer.save_state()
    if args.should_save:
        (folder / FINISHED_MARK).touch()
    trainer.accelerator.wait_for_everyone()


def _push_finished(stage: Stage) -> None:
    """Pushes a model that was trained earlier, since no trainer runs to do it."""
    folder, args = stage.folder, stage.args
    if (folder / "adapter_config.json").exists():
        raise ValueError(f"{folder} holds an adapter, which is pushed with its base only at the end of its training.")
    if "format_version" not in PreTrainedConfig.get_config_dict(folder)[0]:
        raise ValueError(f"{folder} holds a plain causal LM: upload it with `hf upload`.")
    AutoModel.from_pretrained(folder).push_to_hub(
        args.hub_model_id or folder.resolve().name,
        private=args.hub_private_repo,
        token=args.hub_token,
        revision=args.hub_revision,
    )
