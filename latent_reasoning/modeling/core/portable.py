"""Checkpoints that carry their code, tokenizer and card, and so run where this package is not installed."""

import copy
import hashlib
import json
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from huggingface_hub import CommitInfo, HfApi
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import cached_file, is_flash_attn_2_available

from latent_reasoning.modeling.core.checkpoint_files import (
    drafting,
    find_file,
    naming_damage,
    read_json,
    require_finite_weights,
)
from latent_reasoning.modeling.core.flat_code import PIPELINE_MODULE, CannotTravel, FlatCode, pipeline_file
from latent_reasoning.modeling.core.options import check_fields, require_choice
from latent_reasoning.modeling.core.own_code import Reference, load_saved, lookup

FORMAT_VERSION = 1
PIPELINE_TASK = "latent-reasoning"
HUB_OPTIONS = ("cache_dir", "local_files_only", "revision", "subfolder", "token")
# By default Transformers swaps layers for the Hub's kernels, chosen for the device at loading and at each change of
# mode. So training would get them, but neither a command that loads on the CPU nor GRPO's reference copy.
USE_KERNELS = False
HALF_PRECISION = (torch.bfloat16, torch.float16)


class PortableConfig(PreTrainedConfig):
    """A field in `parts` takes a built-in name or a user's own class, and stays a string.

    A checkpoint's `own_code` says, for each such field and for `model`, where the user's class is saved: as
    `file.py:Name`, or as None if it could not be.
    """

    parts: ClassVar[dict[str, Mapping[str, Any]]] = {}  # field -> what is built in for it, by name

    format_version: int = FORMAT_VERSION

    def __setattr__(self, field: str, value: Any) -> None:
        if field in self.parts and isinstance(value, type):
            names = [name for name, known in self.parts[field].items() if known is value]
            value = names[0] if names else Reference.to(value)
        super().__setattr__(field, value)

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format version {self.format_version}, and this code reads up to "
                f"{FORMAT_VERSION}. Upgrade latent-reasoning."
            )
        check_fields(self)
        super().__post_init__(**kwargs)
        for field in self.parts.keys() - getattr(self, "own_code", {}):
            self._require_part(field)

    def part(self, field: str) -> Any:
        """What the field names: a built-in entry, a user's own class, or None."""
        self._require_part(field)
        return None if getattr(self, field) is None else lookup(getattr(self, field), self.parts[field])

    def own_parts(self) -> dict[str, Any]:
        """The parts that did not come with this package, by field."""
        parts = {field: self.part(field) for field in self.parts}
        return {field: part for field, part in parts.items() if hasattr(getattr(self, field), "value")}

    def _require_part(self, field: str) -> None:
        name, saved = getattr(self, field), getattr(self, "own_code", {})
        if hasattr(name, "value") or name in list(self.parts[field]) or name is getattr(type(self), field) is None:
            return
        if saved.get(field):
            raise _untrusted(f"`{field}`", saved[field])
        if field in saved:
            raise ValueError(
                f"This checkpoint's `{field}`, {name}, could not be saved with it. Pass its class: "
                f"`from_pretrained(..., {field}=TheClass)`."
            )
        if ".py:" in str(name):
            raise ValueError(f"A config runs no file: give `{field}` the class itself, in place of {name!r}.")
        require_choice(field, name, [*self.parts[field], *([None] if getattr(type(self), field) is None else [])])

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        """The solvers name their weights alike, so one would load another's without a word."""
        if (saved := config_dict.get("model_type", cls.model_type)) != cls.model_type:
            raise ValueError(f"This checkpoint is of the type `{saved}`, not `{cls.model_type}`: use `AutoModel`.")
        return super().from_dict(config_dict, **kwargs)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Leaves copying the code to `PortableModel.save_pretrained`."""


class PortableModel(PreTrainedModel):
    """Saves its own source, the pipeline, and the tokenizer and card that it was built, trained or loaded with."""

    auto_classes: tuple[str, ...] = ("AutoModel",)
    saved_tokenizer: PreTrainedTokenizerBase = None  # until one is built, trained with or loaded
    saved_card: str | None = None

    def __init__(self, config: PortableConfig) -> None:
        is_chosen = attention_of(config) is not None
        super().__init__(config)
        self.attention_is_chosen = is_chosen  # by the user

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Turns off the stock copy, which writes one Auto class only and, under FSDP2, copies torch's source."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, *args: Any, **kwargs: Any) -> Any:
        source = os.fspath(pretrained_model_name_or_path)
        hub_options = {name: kwargs[name] for name in HUB_OPTIONS if kwargs.get(name) is not None}
        if isinstance(kwargs.get("config"), PreTrainedConfig):
            kwargs["config"] = copy.deepcopy(kwargs["config"])
            saved = vars(kwargs["config"])
        else:
            file = find_file(source, "config.json", hub_options)
            saved = read_json(file) if file else {}
        own_code = {field: place for field, place in saved.get("own_code", {}).items() if place}
        if (place := own_code.pop("model", None)) and place.rpartition(":")[2] != cls.__name__:
            if not kwargs.get("trust_remote_code"):
                raise _untrusted("class", place)
            return load_saved(place, source, hub_options).from_pretrained(source, *args, **kwargs)
        for field, place in own_code.items() if kwargs.get("trust_remote_code") else ():
            if field not in kwargs and not hasattr(saved[field], "value"):
                # `saved` is the given config's own attributes. Without one, an option overrides the file's.
                overrides = saved if isinstance(kwargs.get("config"), PreTrainedConfig) else kwargs
                overrides[field] = Reference.to(load_saved(place, source, hub_options), saved[field])
        kwargs.setdefault("use_kernels", USE_KERNELS or "kernel_config" in kwargs)
        wants_info = kwargs.pop("output_loading_info", False)
        allows_mismatch = kwargs.pop("ignore_mismatched_sizes", False)
        with naming_damage(source, hub_options):
            weights = cls._locate_weights(source, saved, hub_options, kwargs)
            model, info = super().from_pretrained(
                weights, *args, output_loading_info=True, ignore_mismatched_sizes=True, **kwargs
            )
        if missing := sorted(info["missing_keys"]):
            raise ValueError(f"{source} lacks {len(missing)} of {cls.__name__}'s weights, such as {missing[0]}.")
        odd = sorted([*info["unexpected_keys"], *(name for name, *_ in info["mismatched_keys"])])
        if odd and not allows_mismatch:
            raise ValueError(f"{len(odd)} of the weights in {source} do not fit its config, such as {odd[0]}.")
        require_finite_weights(model, source)
        model.config.own_parts()  # refuses a part that is missing now, and not at its first use
        model._load_companions(source, hub_options)
        return (model, info) if wants_info else model

    @classmethod
    def _locate_weights(
        cls, source: str, saved: dict[str, Any], hub_options: dict[str, Any], options: dict[str, Any]
    ) -> str | None:
        """Where Transformers finds the weights, or None once they are in `options` as a `state_dict`."""
        return source

    def prefer_flash_attention(self, compute_dtype: torch.dtype, device: torch.device) -> Self:
        """For training: flash attention in place of SDPA where it can run, unless the user chose an attention.

        It needs half precision, a CUDA device from Ampere on, and the `flash-attn` package or the Hub's built kernel.
        """
        is_free = not self.attention_is_chosen and attention_of(self.config) == "sdpa"
        can_run = compute_dtype in HALF_PRECISION and device.type == "cuda"
        if is_free and can_run and torch.cuda.get_device_capability(device)[0] >= 8:
            models = [module for module in self.modules() if isinstance(module, PreTrainedModel)]
            is_supported = all(getattr(model, "_supports_flash_attn", False) for model in models)
            if is_supported and is_flash_attn_2_available(kernels_fallback_ok=True):
                super().set_attn_implementation("flash_attention_2")
        return self

    def set_attn_implementation(self, *args: Any, **kwargs: Any) -> None:
        super().set_attn_implementation(*args, **kwargs)
        self.attention_is_chosen = True

    def save_pretrained(self, save_directory: str | os.PathLike, is_main_process: bool = True, **kwargs: Any) -> None:
        if kwargs.get("push_to_hub"):
            raise ValueError("`save_pretrained(push_to_hub=True)` is not supported: call `push_to_hub(repo_id)`.")
        self.require_no_adapter()
        writes = self.should_save_on_this_rank(is_main_process)
        code = self.record_code()
        if kwargs.get("state_dict") is None and any(type(weight).__name__ == "DTensor" for weight in self.parameters()):
            kwargs["state_dict"] = _gather_weights(self, keep=writes)
        kwargs.setdefault("save_original_format", False)  # the Trainer resumes only from the model's own names
        is_alone = writes and not kwargs.get("distributed_checkpoint")
        with drafting(Path(save_directory)) if is_alone else nullcontext(Path(save_directory)) as folder:
            super().save_pretrained(folder, is_main_process=is_main_process, **kwargs)
            if writes:
                for name, text in code.items():
                    (folder / name).write_text(text, encoding="utf-8")
                self._save_companions(folder)

    def record_code(self) -> dict[str, str]:
        """Notes in the config where a checkpoint's classes are, and returns the text of their files by name."""
        config, parts = self.config, map(self.config.part, self.config.parts)
        code = FlatCode(part if isinstance(part, type) else type(part) for part in (*self.modules(), *parts))

        def add(what: str, value: Any) -> str | None:
            try:
                return code.add(value)
            except CannotTravel as reason:
                warnings.warn(
                    f"The {what} cannot be saved with the checkpoint: {reason}. The weights are saved, but load only "
                    "where that code has run. To make it travel, define it as a class in one file of its own "
                    "(in a notebook, with `%%writefile`), and import it from there.",
                    stacklevel=1,
                )
                return None

        model_class = unsharded_class(self)
        model_place = add(f"class {model_class.__name__}", model_class)
        config_place = model_place and add(f"class {type(config).__name__}", type(config))
        own = {field: add(f"`{field}` {getattr(config, field)}", part) for field, part in config.own_parts().items()}
        saved = getattr(config, "own_code", {})
        if model_place and (model_place in code.users_classes or model_place == saved.get("model")):
            own["model"] = model_place
        for name in ("own_code", "auto_map", "custom_pipelines"):
            config.__dict__.pop(name, None)
        if own:
            config.own_code = own
        if model_place and config_place:
            places = {"AutoConfig": config_place, **dict.fromkeys(self.auto_classes, model_place)}
            config.auto_map = {auto_class: place.replace(".py:", ".") for auto_class, place in places.items()}
            config.custom_pipelines = {
                PIPELINE_TASK: {"impl": f"{PIPELINE_MODULE}.LatentReasoningPipeline", "pt": ["AutoModel"]}
            }
            code.add_file(pipeline_file())
        return code.files

    def require_no_adapter(self) -> None:
        """PEFT renames the layers that it adapts in place, so their weights would be saved under the wrong names."""
        if any(hasattr(module, "base_layer") for module in self.modules()):
            try:
                self.active_adapters()  # one that Transformers loaded, it also saves
            except ValueError:
                raise ValueError(
                    f"This {type(self).__name__} has an unmerged adapter. Save it with `trainer.save_model()` and use "
                    "that folder, or call `trainer.model.merge_and_unload()` first."
                ) from None

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: bool | str | None = None,
        revision: str | None = None,
        max_shard_size: int | str = "50GB",
        **commit_options: Any,
    ) -> CommitInfo:
        """Uploads all that `save_pretrained` writes. `commit_options` go to `HfApi.upload_folder`."""
        api = HfApi(token=token)
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder, max_shard_size=max_shard_size)
            if self.saved_card is not None:
                card = re.sub(r"(?m)^model_id = .*$", f"model_id = {json.dumps(repo_id)}", self.saved_card)
                Path(folder, "README.md").write_text(card, encoding="utf-8")
            if revision is not None and not revision.startswith("refs/pr") and not commit_options.get("create_pr"):
                api.create_branch(repo_id, branch=revision, exist_ok=True)
            return api.upload_folder(repo_id=repo_id, folder_path=folder, revision=revision, **commit_options)

    def _load_companions(self, source: str, hub_options: dict[str, Any]) -> None:
        if find_file(source, "tokenizer_config.json", hub_options):
            try:
                self.saved_tokenizer = AutoTokenizer.from_pretrained(source, config=self.config, **hub_options)
            except ValueError as error:
                raise ValueError(f"The tokenizer's files in {source} are missing or damaged: {error}") from None
        if card := find_file(source, "README.md", hub_options):
            self.saved_card = card.read_text(encoding="utf-8", errors="replace")
        if not pipeline_file().exists():
            # Loaded as remote code, without the pipeline: keep that beside this file, for a later save.
            shutil.copyfile(cached_file(source, f"{PIPELINE_MODULE}.py", **hub_options), pipeline_file())

    def _save_companions(self, folder: Path) -> None:
        if self.saved_tokenizer is not None:
            self.saved_tokenizer.save_pretrained(folder)
        if self.saved_card is not None:
            (folder / "README.md").write_text(self.saved_card, encoding="utf-8")


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[None]:
    """Eval mode for a while: in train mode, dropout is on and activation checkpointing drops the cache.

    Flash attention makes way for SDPA, unless the user chose it and it can run now. On padded rows, each of its layers
    would wait for the device twice and copy its whole cache, for every token.
    """
    modules = list(model.modules())
    training = [module for module in modules if module.training]
    models = [m for m in modules if isinstance(m, PreTrainedModel) and "flash" in (attention_of(m.config) or "")]
    is_chosen = any(getattr(m, "attention_is_chosen", False) for m in models)
    flash = [(m.config, attention_of(m.config)) for m in models if not (is_chosen and _can_run_flash(m))]
    for module in training:
        module.training = False
    for config, _ in flash:
        config._attn_implementation = "sdpa"
    try:
        with without_cudnn_attention():
            yield
    finally:
        for module in training:
            module.training = True
        for config, attention in flash:
            config._attn_implementation = attention


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """On recent GPUs SDPA prefers cuDNN's kernel, which plans anew for every shape: each token's, and each batch's."""
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    is_chosen = not torch.backends.cuda.mem_efficient_sdp_enabled()  # by the caller's own `sdpa_kernel`
    torch.backends.cuda.enable_cudnn_sdp(was_enabled and is_chosen)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)


def attention_of(config: PreTrainedConfig) -> str | None:
    """Transformers' attention interface documents this attribute, and has no other way to read it."""
    return getattr(config, "_attn_implementation", None)


def unsharded_class(model: torch.nn.Module) -> Any:
    """FSDP2 gives a model a subclass of its own class."""
    return next(cls for cls in type(model).__mro__ if not cls.__module__.startswith("torch."))


def weights_digest(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for weight in model.state_dict().values():
        digest.update(weight.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _gather_weights(model: torch.nn.Module, keep: bool) -> dict[str, torch.Tensor]:
    """Joins the shards of `fully_shard`, one weight at a time and a tied one once. Every process must call this."""
    whole: dict[int, torch.Tensor] = {}
    weights: dict[str, Any] = model.state_dict(keep_vars=True)
    for weight in weights.values():
        if id(weight) not in whole:
            joined = weight.detach().full_tensor() if hasattr(weight, "full_tensor") else weight.detach()
            whole[id(weight)] = joined.cpu() if keep else joined.new_empty(0)
    return {name: whole[id(weight)] for name, weight in weights.items()} if keep else {}


def _can_run_flash(model: PreTrainedModel) -> bool:
    """A float32 model cannot, outside its trainer's autocast."""
    device = model.device.type
    return device != "cpu" and (model.dtype in HALF_PRECISION or torch.is_autocast_enabled(device))


def _untrusted(what: str, place: str) -> ValueError:
    return ValueError(
        f"This checkpoint's {what} is code of its own, {place}. Read that file, and then load it with "
        "`trust_remote_code=True` (on the command line, `--trust_remote_code`)."
    )
