"""`method: atf` trains a CR-VAE, and then an ATF model on its registers."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
from datasets import Dataset
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel, Trainer

from latent_reasoning.checkpoints import locate
from latent_reasoning.modeling.core.options import require_known
from latent_reasoning.modeling.core.prompts import tokenize_texts
from latent_reasoning.modeling.core.text_options import default_max_new_tokens
from latent_reasoning.modeling.thoughts.atf.crvae_link import SUBFOLDER, require_crvae_fits
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import cut_rationales
from latent_reasoning.recipes.backbone_recipe import BackboneRecipe
from latent_reasoning.recipes.budgets import MEASURED_ROWS, longest_texts, raise_max_thoughts, within_room
from latent_reasoning.recipes.codec_check import CodecCheck
from latent_reasoning.recipes.recipe_data import DATA_OPTIONS
from latent_reasoning.recipes.run_folder import STAGES_FOLDER, trained_without
from latent_reasoning.recipes.stage import Data, Options, Stage, field_names
from latent_reasoning.runtime.folders import refuse_unfinished
from latent_reasoning.trainers.atf.crvae_trainer import curriculum_stages

# `chunk_size: auto` makes a chunk of each line where nine rationales in ten have a few short ones. Otherwise it gives
# each register the fewest of these tokens with which they take a few.
TOKENS_PER_REGISTER = (8, 16, 32, 64, 128)
SHORT_LINE = 64
FEW_THOUGHTS = 8

# The CR-VAE stage takes these from the top of the recipe, unless its own section sets them.
SHARED_OPTIONS = (
    "attn_implementation",
    "bf16",
    "disable_tqdm",
    "fp16",
    "latent_dim",
    "max_rationale_length",
    "merge_phrases",
    "model_name_or_path",
    "report_to",
    "seed",
    "trust_remote_code",
    "use_cpu",
    "vocab_size",
)


def plan_atf(options: Options) -> list[Stage]:
    """`crvae` is a section of options to train a codec with, or names one that is trained."""
    atf = BackboneRecipe("atf", options)
    stage, earlier = atf.stage(), []
    atf.args.encoding_cache_dir = atf.args.encoding_cache_dir or str(stage.folder / STAGES_FOLDER / "registers")
    check = CodecCheck(**{name: options[name] for name in field_names(CodecCheck) if options.get(name)})
    if atf.config.max_thoughts == 0:
        return [stage]
    if isinstance(section := options.get("crvae"), dict):
        codec = _codec_recipe(options, section, stage.folder / STAGES_FOLDER / "crvae")
        earlier.append(codec.stage())
        # Loading the ATF stage's data also meets that stage's mistakes, hours before it starts.
        earlier[0].load_data = lambda: stage.data
        if section.get("chunk_size") == "auto":
            earlier[0].load_data = lambda: _choose_chunk_size(codec, stage.data)
        source, config = str(earlier[0].folder), codec.config
    elif isinstance(section, str):
        source = _locate_codec(section)
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    else:
        raise ValueError("The recipe needs `crvae`: the options to train one, or the folder or Hub id of one.")
    require_crvae_fits(config, atf.config)
    stage.starts_from["crvae"] = source
    stage.build_trainer = partial(_build_trainer, atf, source)
    if check != CodecCheck():
        share = atf.options.get("hold_out")  # a run that began without held-out rows has 0, and no `min_codec_gain`
        if not (options.get("eval_dataset_name") or share or (share == 0 and not check.min_codec_gain)):
            raise ValueError(
                "A codec is checked on unseen rows: give an `eval_dataset_name` or `hold_out: 0.05`, or turn the "
                "check off with `min_codec_gain: 0` and `min_codec_accuracy: 0`."
            )
        stage.check = partial(check.run, source, atf.args)
    return [*earlier, stage]


def _locate_codec(name: str) -> str:
    """The name or folder of an ATF model stands for the codec that it holds."""
    refuse_unfinished(source := locate(name))
    return str(Path(source, SUBFOLDER)) if Path(source, SUBFOLDER, "config.json").exists() else source


def _codec_recipe(atf: Options, section: Options, folder: Path) -> BackboneRecipe:
    require_known(section, section.keys() - {"method", *DATA_OPTIONS})
    shared = {name: atf[name] for name in (*SHARED_OPTIONS, *DATA_OPTIONS) if name in atf}
    options = {**shared, "output_dir": str(folder), **section}
    if options.get("chunk_size") == "auto":
        del options["chunk_size"]
    codec = BackboneRecipe("crvae", {**_backbone_options(atf, options), **options})
    curriculum_stages(codec.args.initial_registers_per_chunk, codec.config.registers_per_chunk)
    return codec


def _choose_chunk_size(codec: BackboneRecipe, data: Data) -> Data:
    rows = data["train_dataset"]
    texts = rows.select(range(0, len(rows), max(len(rows) // MEASURED_ROWS, 1)))["rationale"][:]
    tokenizer = codec.load_tokenizer(rows)
    lines = (tokenize_texts(text.splitlines(), tokenizer) for text in texts)
    is_short = (len(row) <= FEW_THOUGHTS and max(map(len, row)) < SHORT_LINE for row in lines)
    if "chunk_by" not in codec.options and sum(is_short) >= 0.9 * len(texts):
        codec.model_options |= {"chunk_by": "lines", "chunk_size": SHORT_LINE}
        return data
    typical = np.quantile([sum(map(len, row)) for row in cut_rationales(texts, tokenizer, codec.config)], 0.9)
    size = next((size for size in TOKENS_PER_REGISTER if typical <= FEW_THOUGHTS * size), TOKENS_PER_REGISTER[-1])
    codec.model_options["chunk_size"] = size * codec.config.registers_per_chunk
    return data


def _build_trainer(atf: BackboneRecipe, source: str, model: PreTrainedModel, data: Data) -> Trainer:
    _raise_budgets(atf, source, model, data["train_dataset"])
    return atf.build_trainer(model, data, crvae=source)


def _raise_budgets(atf: BackboneRecipe, source: str, model: PreTrainedModel, rows: Dataset) -> None:
    if "max_thoughts" not in atf.options:
        rationales = longest_texts(rows, "rationale")
        codec, tokenizer = AutoConfig.from_pretrained(source), AutoTokenizer.from_pretrained(source)
        ends = (itertools.accumulate(map(len, chunks)) for chunks in cut_rationales(rationales, tokenizer, codec))
        most = max(sum(end <= atf.args.max_rationale_length for end in row) for row in ends)
        raise_max_thoughts(most * codec.registers_per_chunk, atf.args, model.config)
    answers = tokenize_texts(longest_texts(rows, "answer"), model.saved_tokenizer)
    longest = within_room(1 + max(map(len, answers)), atf.args, model.config)
    if atf.backbone.max_new_tokens is None and longest > default_max_new_tokens(model.generation_config):
        model.generation_config.max_new_tokens = longest


def _backbone_options(atf: Options, crvae: Options) -> Options:
    """A codec on the ATF model's backbone loads and prompts it alike, unless its run began without doing so."""
    if crvae.get("model_name_or_path") != atf.get("model_name_or_path"):
        return {}
    if not crvae.get("model_name_or_path") and "backbone_config" not in crvae:
        return {"backbone_config": atf.get("backbone_config")}
    loading = dict(atf.get("model_init_kwargs") or {})
    if not crvae.get("lora"):  # quantised weights cannot train
        loading.pop("quantization_config", None)
    options = {
        "model_init_kwargs": loading,
        **{name: atf.get(name) for name in ("chat_template", "chat_template_kwargs")},
    }
    return {k: v for k, v in options.items() if v and not trained_without(Path(crvae["output_dir"]), k)}
