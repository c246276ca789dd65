"""`method: atf` trains a CR-VAE, and then an ATF model on its registers."""

from functools import partial
from pathlib import Path

from transformers import AutoConfig

from latent_reasoning.data.bad_rows import drop_rows
from latent_reasoning.evaluation.diagnosis import codec_scores
from latent_reasoning.modeling.core.options import require_known, require_number
from latent_reasoning.modeling.thoughts.atf.crvae_link import require_crvae_fits
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel
from latent_reasoning.recipes.backbone_recipe import BackboneRecipe
from latent_reasoning.recipes.recipe_data import DATA_OPTIONS
from latent_reasoning.recipes.run_folder import STAGES_FOLDER, trained_without
from latent_reasoning.recipes.stage import Data, Options, Stage
from latent_reasoning.trainers.atf.atf_sft_trainer import ATFSFTConfig
from latent_reasoning.trainers.atf.crvae_trainer import curriculum_stages
from latent_reasoning.trainers.atf.encoding import tokenize_rationales
from latent_reasoning.trainers.common.base import length_limit

CHECKED_ROWS = 100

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
    """`crvae` is a section of options to train a codec with, or the folder or Hub id of one."""
    atf = BackboneRecipe("atf", options)
    stage, earlier = atf.stage(), []
    atf.args.encoding_cache_dir = atf.args.encoding_cache_dir or str(stage.folder / STAGES_FOLDER / "registers")
    min_accuracy = options.get("min_codec_accuracy") or 0
    require_number("min_codec_accuracy", min_accuracy, 0, 1)
    if atf.config.max_thoughts == 0:
        return [stage]
    if isinstance(section := options.get("crvae"), dict):
        codec = _codec_recipe(options, section, stage.folder / STAGES_FOLDER / "crvae")
        earlier.append(codec.stage())
        # Loading the ATF stage's data also meets that stage's mistakes, hours before it starts.
        earlier[0].load_data = lambda: stage.data
        source, config = str(earlier[0].folder), codec.config
    elif isinstance(section, str):
        source, config = section, AutoConfig.from_pretrained(section, trust_remote_code=False)
    else:
        raise ValueError("The recipe needs `crvae`: the options to train one, or the folder or Hub id of one.")
    require_crvae_fits(config, atf.config)
    stage.starts_from["crvae"] = source
    stage.build_trainer = partial(atf.build_trainer, crvae=source)
    if min_accuracy:
        stage.check = partial(_require_sound_codec, source, min_accuracy, atf.args)
    return [*earlier, stage]


def _codec_recipe(atf: Options, section: Options, folder: Path) -> BackboneRecipe:
    require_known(section, section.keys() - {"method", *DATA_OPTIONS})
    shared = {name: atf[name] for name in (*SHARED_OPTIONS, *DATA_OPTIONS) if name in atf}
    options = {**shared, "output_dir": str(folder), **section}
    codec = BackboneRecipe("crvae", {**_backbone_options(atf, options), **options})
    curriculum_stages(codec.args.initial_registers_per_chunk, codec.config.registers_per_chunk)
    return codec


def _require_sound_codec(source: str, min_accuracy: float, args: ATFSFTConfig, data: Data) -> None:
    crvae = CRVAEModel.from_pretrained(source).to(args.device)
    traces = data.get("eval_dataset", data["train_dataset"])
    limits = args.max_rationale_length, length_limit(args, crvae.config), crvae.config.registers_per_chunk
    first = traces.select(range(min(len(traces), CHECKED_ROWS)))
    rows = drop_rows(tokenize_rationales(first, crvae, crvae.saved_tokenizer, *limits), "the codec's check")
    share = codec_scores(crvae, rows, args.per_device_eval_batch_size)["codec_from_means"]
    if share < min_accuracy:
        raise ValueError(
            f"The codec returns {share:.1%} of the steps exactly, and `min_codec_accuracy` is "
            f"{min_accuracy:.0%}: the head would learn thoughts that have lost the working. Train the "
            "codec longer (`--crvae.max_steps`) in another `--output_dir`, or go on with `--min_codec_accuracy 0`."
        )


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
