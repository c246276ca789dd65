"""What all trainers share: LoRA, saving with a card, and continuing a stopped run as if it had never stopped."""

import itertools
import logging
import math
import os
import tempfile
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import DynamoBackend, gather_object
from datasets import Column
from peft import PeftConfig, PeftModel
from torch import nn
from torch.distributed.tensor import DTensor
from torch.utils.data import RandomSampler, Sampler
from transformers import AutoModel, PreTrainedModel, PreTrainedTokenizerBase, Trainer, TrainerState
from transformers.trainer import TRAINER_STATE_NAME, TRAINING_ARGS_NAME
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import TrainOutput

from latent_reasoning.hub_cards.card import ModelDescription, build_card, published_options
from latent_reasoning.modeling.core.checkpoint_files import read_json
from latent_reasoning.modeling.core.portable import PortableConfig, without_cudnn_attention
from latent_reasoning.modeling.thoughts.lora_base import BASE_FOLDER
from latent_reasoning.runtime.failures import writing
from latent_reasoning.runtime.folders import write_json, write_text
from latent_reasoning.trainers.common.compiled_layers import compiled_layers, decoder_layers
from latent_reasoning.trainers.common.length_groups import ShuffledLengthGroups
from latent_reasoning.trainers.common.lora import (
    complete_lora,
    load_base,
    require_same_base,
    save_merged,
    vouch_for_base,
)
from latent_reasoning.trainers.common.mixed_optimizer import MuonWithAdamW
from latent_reasoning.trainers.common.whole_checkpoints import last_whole_checkpoint, list_parts, require_whole

logger = logging.getLogger(__name__)

ADVICE = "Lower `learning_rate` or check the data. Saved checkpoints are untouched."
NOT_OF_THE_MODEL = ("_runtime", "_per_second", "_time", "_num_tokens")
CARD_SETTINGS = (
    "learning_rate",
    "lr_scheduler_type",
    "warmup_steps",
    "weight_decay",
    "per_device_train_batch_size",
    "gradient_accumulation_steps",
    "bf16",
    "seed",
)


class PortableTrainer(Trainer):
    """Put before a TRL trainer, it saves folders that hold a card and no pickle. A subclass gives `describe_model`.

    An adapter loads only on top of a saved base, so with `peft_config` the model is first saved to `_base`.
    """

    dataset_names: list[str] = []
    card_settings: dict[str, Any] = {}  # what only the caller knows of the run
    compiles_layers = True
    _saving_checkpoint = False
    _train_sampler: Sampler | None = None

    def __init__(
        self,
        model: Any,
        args: Any,
        processing_class: PreTrainedTokenizerBase,
        peft_config: PeftConfig | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(model, PeftModel) or getattr(model, "_hf_peft_config_loaded", False):
            raise ValueError("Pass a model without an adapter, and the adapter's settings as `peft_config`.")
        self.core_model = model
        self._base_folder = Path(args.output_dir, BASE_FOLDER).resolve()
        if peft_config is None and any(getattr(module, "is_quantized", False) is True for module in model.modules()):
            raise ValueError("A quantised backbone trains only through LoRA: pass `peft_config` (a recipe's `lora`).")
        if peft_config is not None:
            peft_config = complete_lora(peft_config, model, *self.trained_beside_adapter(model))
            model.save_pretrained(self._base_folder, is_main_process=args.should_save)
            model.name_or_path = str(self._base_folder)  # PEFT records this as the adapter's base
        if hasattr(model, "prefer_flash_attention"):
            choose_attention(model, args)
        init_kwargs, args.model_init_kwargs = args.model_init_kwargs, None  # the model is loaded; TRL would warn
        super().__init__(model=model, args=args, processing_class=processing_class, peft_config=peft_config, **kwargs)
        args.model_init_kwargs = init_kwargs
        if peft_config is not None and getattr(model, "is_quantized", False):  # TRL has cast all that trains to bf16
            for wrapper in map(model.get_submodule, self.trained_beside_adapter(model)[0]):
                wrapper.modules_to_save["default"].float().load_state_dict(wrapper.original_module.state_dict())

    def trained_beside_adapter(self, model: Any) -> tuple[tuple[str, ...], list[int]]:
        """The modules that are trained whole, and the tokens whose embeddings are."""
        markers = [getattr(model.config, name, None) for name in ("latent_token_id", "end_latent_token_id")]
        return model.own_modules, [marker for marker in markers if marker is not None]

    def require_types(self, model: Any, model_type: str, args: Any, config_class: type) -> None:
        if model.config.model_type != model_type:
            raise ValueError(f"{type(self).__name__} cannot train a {type(model).__name__}.")
        if not isinstance(args, config_class):
            raise ValueError(f"`args` must be a {config_class.__name__}, got {type(args).__name__}.")

    def refuse_arguments(self, arguments: dict[str, Any], names: tuple[str, ...]) -> None:
        for name in names:
            if arguments.pop(name, None) is not None:
                raise ValueError(f"`{name}` is not supported by {type(self).__name__}.")

    def require_finite(self, losses: dict[str, float]) -> None:
        if not math.isfinite(losses["loss"]):
            raise FloatingPointError(f"The loss is not finite at step {self.state.global_step + 1}: {losses}. {ADVICE}")

    @without_cudnn_attention()
    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> TrainOutput:
        if resume_from_checkpoint is True:  # with none to be found, the Trainer says so
            resume_from_checkpoint = last_whole_checkpoint(Path(self.args.output_dir)) or True
        if resume_from_checkpoint and resume_from_checkpoint is not True:
            require_whole(Path(resume_from_checkpoint), self.args.world_size)
        layers = decoder_layers(self.core_model) if self.args.torch_compile and self.compiles_layers else []
        if layers:  # they are compiled in place of the whole
            self.accelerator.state.dynamo_plugin.backend = DynamoBackend.NO
        with compiled_layers(layers, self.args):
            return super().train(resume_from_checkpoint, *args, **kwargs)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: nn.Module | None = None) -> None:
        if (file := Path(resume_from_checkpoint, "config.json")).exists():
            saved, config = read_json(file), self.core_model.config
            PortableConfig(format_version=saved.get("format_version", 0))
            if "head_type" in saved and saved["head_type"] != config.head_type:  # two heads may have the same weights
                raise ValueError(f"{file} has `head_type` {saved['head_type']}, and the model {config.head_type}.")
        if isinstance(self.model, PeftModel) and self.args.should_save:
            require_same_base(Path(resume_from_checkpoint), self._base_folder)
        try:
            super()._load_from_checkpoint(resume_from_checkpoint, model)
        except RuntimeError as error:
            if "size mismatch" not in str(error):
                raise
            raise ValueError(f"{resume_from_checkpoint} does not fit the model. {error}") from error

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """The Trainer would only warn, and go on with weights that were never trained. Tied ones are saved once."""
        distinct = dict(self.model.named_parameters())
        if odd := [*(name for name in load_result.missing_keys if name in distinct), *load_result.unexpected_keys]:
            raise ValueError(f"The checkpoint does not fit the model: only one of them has `{odd[0]}`.")

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        if getattr(self.args, "muon", False) and self.optimizer is None:
            self.optimizer: Any = MuonWithAdamW(self.core_model, self.args)
        return super().create_optimizer(*args, **kwargs)

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> Sampler | None:
        sampler = super()._get_train_sampler(*args, **kwargs)
        # A sampler reads lengths one by one, and each lookup in a lazy column takes milliseconds.
        if isinstance(lengths := getattr(sampler, "lengths", None), Column):
            sampler.lengths = lengths[:]
        if getattr(self.args, "shuffle_length_groups", False) and isinstance(sampler, LengthGroupedSampler):
            sampler = ShuffledLengthGroups(sampler.batch_size, lengths=sampler.lengths)
        self._train_sampler = sampler
        return sampler

    def _run_epoch(self, model: nn.Module, epoch: int, *args: Any, **kwargs: Any) -> None:
        # Accelerate seeds a `RandomSampler` by the epoch. The others' order would depend on all that ran before.
        if hasattr(self._train_sampler, "generator") and not isinstance(self._train_sampler, RandomSampler | None):
            seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
            self._train_sampler.generator = torch.Generator().manual_seed(seed + epoch)
        if self.state.global_step < self.state.max_steps:  # resumed from its last step, the Trainer would take one more
            super()._run_epoch(model, epoch, *args, **kwargs)

    def _evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        """A run that resumes at an epoch's end skips that evaluation, so none may use up the training's noise."""
        with torch.random.fork_rng([self.args.device] if self.args.device.type == "cuda" else []):
            return super()._evaluate(*args, **kwargs)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """A finite loss can have gradients that are not, and saving their result would rotate a good checkpoint out."""
        weights = {name: w.to_local() if isinstance(w, DTensor) else w for name, w in self.model.named_parameters()}
        broken = [name for name, weight in weights.items() if not weight.isfinite().all()][:1]
        # Only a checkpoint is sure to be saved by every process.
        if broken := gather_object(broken) if self.is_in_train and _internal_call else broken:
            raise FloatingPointError(f"`{broken[0]}` is not finite after step {self.state.global_step}. {ADVICE}")
        with writing(output_dir or self.args.output_dir):
            super().save_model(output_dir, _internal_call)

    def _save_checkpoint(self, model: nn.Module, trial: object) -> None:
        checkpoint = Path(self.args.output_dir, f"checkpoint-{self.state.global_step}")
        if self.args.should_save:  # an earlier run's mark must not vouch for files that are half rewritten
            (checkpoint / TRAINER_STATE_NAME).unlink(missing_ok=True)
        self._saving_checkpoint = True
        try:
            with writing(checkpoint):
                super()._save_checkpoint(model, trial)
        finally:
            self._saving_checkpoint = False

    def _save_rng_state(self, output_dir: str) -> None:
        """This is each process's last file, so all must have written it before the checkpoint is marked whole."""
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()
        if self.args.should_save:
            list_parts(Path(output_dir))

    def _save(self, output_dir: str | None = None, state_dict: dict | None = None) -> None:
        folder = Path(output_dir or self.args.output_dir)
        if not isinstance(self.model, PeftModel) or self._saving_checkpoint or not self.args.merge_adapter:
            super()._save(str(folder), state_dict)
            if isinstance(self.model, PeftModel) and self.args.should_save:
                vouch_for_base(self.core_model, self._base_folder, folder)
        elif self.args.should_save:
            save_merged(self.model, state_dict, load_base(self.core_model, self._base_folder), folder)
            self.processing_class.save_pretrained(folder)
        if self.args.should_save:
            (folder / TRAINING_ARGS_NAME).unlink(missing_ok=True)  # a pickle, which opens only beside this package
            write_json(folder / "training_args.json", published_options(self.args.to_dict()))
            self._write_card(folder)

    def push_to_hub(self, commit_message: str | None = "End of training", blocking: bool = True, **kwargs: Any) -> Any:
        """Pushes a fresh copy of the model: the Trainer would push all of `output_dir`, with any data in it.

        An adapter that is kept apart needs its base on the Hub too: that goes to `<repository>-base`.
        """
        if not blocking:
            raise ValueError("`blocking=False` is not supported.")
        token, private = kwargs.get("token") or self.args.hub_token, kwargs.get("private")
        private = self.args.hub_private_repo if private is None else private
        if self.hub_model_id is None:
            self.init_hf_repo(token=token, private=private)
        if isinstance(self.model, PeftModel) and not self.args.merge_adapter:
            base_id = f"{self.hub_model_id}-base"
            if self.is_world_process_zero():
                load_base(self.core_model, self._base_folder).push_to_hub(base_id, token=token, private=private)
            self.model.active_peft_config.base_model_name_or_path = base_id
        self.save_model(_internal_call=True)
        output_dir = self.args.output_dir
        os.makedirs(output_dir, exist_ok=True)
        kwargs.setdefault("model_name", Path(self.hub_model_id or output_dir).name)
        with tempfile.TemporaryDirectory(prefix="_push", dir=output_dir) as self.args.output_dir:
            try:
                return super().push_to_hub(commit_message, **kwargs)
            finally:
                self.args.output_dir = output_dir

    def describe_model(self) -> ModelDescription:
        raise NotImplementedError

    def model_settings(self) -> dict[str, Any]:
        config = self.core_model.config
        return {**{name: getattr(config, name) for name in config.option_names()}, **self.adapter_settings()}

    def adapter_settings(self) -> dict[str, Any]:
        if not isinstance(self.model, PeftModel):
            return {}
        return {"lora": {"r": self.model.active_peft_config.r, "alpha": self.model.active_peft_config.lora_alpha}}

    def create_model_card(
        self, model_name: str | None = None, dataset_name: str | None = None, tags: str | list[str] | None = None
    ) -> None:
        if dataset_name is not None:
            self.dataset_names, self.card_settings = [dataset_name], {**self.card_settings, "data": [dataset_name]}
        if self.is_world_process_zero():
            self._write_card(Path(self.args.output_dir), model_name, [tags] if isinstance(tags, str) else tags)

    def _write_card(self, folder: Path, name: str | None = None, tags: list[str] | None = None) -> None:
        description, metrics = self.describe_model(), final_validation(self.state, self.args.load_best_model_at_end)
        description.tags = list(dict.fromkeys([*description.tags, *(tags or self._tag_names)]))
        description.settings = {
            **self.card_settings,
            "rows": len(self.train_dataset) if hasattr(self.train_dataset, "__len__") else "streamed",
            "steps": self.state.global_step,
            **{option: getattr(self.args, option) for option in CARD_SETTINGS},
            **description.settings,
            **{f"validation_{name}": value for name, value in metrics.items()},
        }
        name = name or Path(self.hub_model_id or self.args.output_dir).name
        own_words = self.args.model_description, self.args.card_examples
        card = build_card(name, self.hub_model_id, description, self.dataset_names, *own_words)
        folder.mkdir(parents=True, exist_ok=True)
        write_text(folder / "README.md", card)
        next(m for m in self.model.modules() if isinstance(m, PreTrainedModel)).saved_card = card


def choose_attention(model: Any, args: Any) -> None:
    """By the precision and the device of the training, which the model does not have yet."""
    compute_dtype = torch.bfloat16 if args.bf16 else torch.float16 if args.fp16 else model.dtype
    model.prefer_flash_attention(compute_dtype, args.device)


def final_validation(state: TrainerState, loads_best: bool) -> dict[str, float]:
    """The `eval_` metrics logged at the last step. The best checkpoint is loaded after the run's summary is logged."""
    history = state.log_history
    if loads_best:
        history = list(itertools.takewhile(lambda entry: "train_loss" not in entry, history[::-1]))[::-1]
    return {
        name.removeprefix("eval_"): value
        for entry in history
        for name, value in entry.items()
        if entry["step"] == state.global_step and name.startswith("eval_") and not name.endswith(NOT_OF_THE_MODEL)
    }


def load_model_and_tokenizer(
    model: Any, args: Any, tokenizer: PreTrainedTokenizerBase | None
) -> tuple[Any, PreTrainedTokenizerBase]:
    """A trainer's model, given as such or by its path, with the tokenizer that it will be saved with."""
    if isinstance(model, str | os.PathLike):
        options = {"dtype": torch.float32, "trust_remote_code": args.trust_remote_code}
        model = AutoModel.from_pretrained(os.fspath(model), **{**options, **(args.model_init_kwargs or {})})
    elif args.model_init_kwargs:
        logger.warning("`model_init_kwargs` apply to a model given by its path, and this one is loaded already.")
    core = next(module for module in model.modules() if isinstance(module, PreTrainedModel))
    if not hasattr(core, "saved_tokenizer"):  # `isinstance` is false for our own classes loaded as remote code
        raise ValueError(
            f"{type(core).__name__} is not a latent-reasoning model. Wrap a language model with `from_backbone` first."
        )
    if tokenizer is not None:
        core.saved_tokenizer = tokenizer
    if core.saved_tokenizer is None:
        raise ValueError("The model has no tokenizer: pass one as `processing_class`.")
    return model, core.saved_tokenizer
