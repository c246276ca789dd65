"""`method: atf` trains a CR-VAE, and then an ATF model on its registers. `method: text_cot` is its written twin."""

from pathlib import Path

from datasets import Dataset
from transformers import AutoConfig, PreTrainedModel, Trainer

from latent_reasoning.data.bad_rows import drop_rows
from latent_reasoning.evaluation.diagnosis import codec_scores
from latent_reasoning.modeling.core.options import require_known, require_number
from latent_reasoning.modeling.thoughts.atf.crvae_link import require_crvae_fits
from latent_reasoning.modeling.thoughts.atf.modeling_crvae import CRVAEModel
from latent_reasoning.recipes.methods import METHODS, Method
from latent_reasoning.recipes.recipe_data import DATA_OPTIONS
from latent_reasoning.recipes.recipe_stage import BackboneStage
from latent_reasoning.recipes.run_folder import STAGES_FOLDER, trained_without
from latent_reasoning.recipes.stage import Options, Stage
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


class TextStage(BackboneStage):
    """It takes an ATF recipe as it is, so that `--method text_cot` has the same data, backbone and schedule."""

    SECTIONS = ("crvae", "min_codec_accuracy")


class ATFStage(BackboneStage):
    """`crvae` is the folder or Hub id of the codec, and None for a model that does not think.

    With `min_codec_accuracy`, the stage starts only if the codec returns that share of the steps exactly.
    """

    SECTIONS = TextStage.SECTIONS

    def __init__(self, method: Method, options: Options) -> None:
        super().__init__(method, options)
        self.args.encoding_cache_dir = self.args.encoding_cache_dir or str(self.folder / STAGES_FOLDER / "registers")
        self.crvae: str | None = None
        self.crvae_stage: CRVAEStage | None = None
        self.min_codec_accuracy = options.get("min_codec_accuracy") or 0
        require_number("min_codec_accuracy", self.min_codec_accuracy, 0, 1)
        if self.config.max_thoughts == 0:
            return
        if isinstance(section := options.get("crvae"), dict):
            self.crvae_stage = CRVAEStage(self, section)
            self.crvae, config = str(self.crvae_stage.folder), self.crvae_stage.config
        elif isinstance(section, str):
            self.crvae, config = section, AutoConfig.from_pretrained(section, trust_remote_code=False)
        else:
            raise ValueError("The recipe needs `crvae`: the options to train one, or the folder or Hub id of one.")
        require_crvae_fits(config, self.config)

    @property
    def starts_from(self) -> dict[str, str | None]:
        return {**super().starts_from, "crvae": self.crvae}

    def earlier_stages(self) -> list[Stage]:
        return [self.crvae_stage] if self.crvae_stage else []

    def build_trainer(self, model: PreTrainedModel) -> Trainer:
        if self.crvae is not None and self.min_codec_accuracy:
            self._require_sound_codec(self.crvae)
        return self.method.trainer_class(model, self.args, peft_config=self.peft_config, crvae=self.crvae, **self.data)

    def _require_sound_codec(self, source: str) -> None:
        crvae = CRVAEModel.from_pretrained(source).to(self.args.device)
        traces = self.data.get("eval_dataset", self.data["train_dataset"])
        limits = self.args.max_rationale_length, length_limit(self.args, crvae.config), crvae.config.registers_per_chunk
        first = traces.select(range(min(len(traces), CHECKED_ROWS)))
        rows = drop_rows(tokenize_rationales(first, crvae, crvae.saved_tokenizer, *limits), "the codec's check")
        share = codec_scores(crvae, rows, self.args.per_device_eval_batch_size)["codec_from_means"]
        if share < self.min_codec_accuracy:
            raise ValueError(
                f"The codec returns {share:.1%} of the steps exactly, and `min_codec_accuracy` is "
                f"{self.min_codec_accuracy:.0%}: the head would learn thoughts that have lost the working. Train the "
                "codec longer (`--crvae.max_steps`) in another `--output_dir`, or go on with `--min_codec_accuracy 0`."
            )


class CRVAEStage(BackboneStage):
    """It trains on the ATF stage's data, whose loading also meets that stage's mistakes, hours before it starts."""

    def __init__(self, atf: ATFStage, section: Options) -> None:
        require_known(section, section.keys() - {"method", *DATA_OPTIONS})
        shared = {name: atf.options[name] for name in (*SHARED_OPTIONS, *DATA_OPTIONS) if name in atf.options}
        options = {**shared, "output_dir": str(atf.folder / STAGES_FOLDER / "crvae"), **section}
        super().__init__(METHODS["crvae"], {**_backbone_options(atf.options, options), **options})
        curriculum_stages(self.args.initial_registers_per_chunk, self.config.registers_per_chunk)
        self.name, self.atf = "crvae", atf

    def load_data(self) -> dict[str, Dataset]:
        return self.atf.data


def _backbone_options(atf: Options, crvae: Options) -> Options:
    """A codec on the ATF model's backbone loads and prompts it alike, unless its run began without doing so."""
    if crvae.get("model_name_or_path") != atf.get("model_name_or_path"):
        return {}
    if not crvae.get("model_name_or_path") and "backbone_config" not in crvae:
        return {"backbone_config": atf.get("backbone_config")}
    loading = dict(atf.get("model_init_kwargs") or {})
    if not crvae.get("lora"):  # quantised weights cannot train
        loading.pop("quantization_config", None)
    options = {"model_init_kwargs": loading, "chat_template": atf.get("chat_template")}
    return {k: v for k, v in options.items() if v and not trained_without(Path(crvae["output_dir"]), k)}
