"""`latent-reasoning train atf`, on a tiny backbone."""

import random
from pathlib import Path

import pytest
from datasets import Dataset
from transformers import AutoModel, AutoModelForCausalLM

from latent_reasoning import bundled
from latent_reasoning.cli.main import main
from latent_reasoning.recipes.codec_check import CodecCheck
from latent_reasoning.recipes.recipe import run_recipe
from tests.support.tiny_models import backbone_config, tiny_tokenizer

WORDS = ["red", "box", "cat", "pen", "jar", "hat", "cup", "fox", "map", "owl", "net", "bus", "toy", "egg", "key"]


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("backbone"), tiny_tokenizer()
    config = backbone_config(tokenizer, "llama", max_position_embeddings=2048)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def train(backbone, folder, num_words, *flags):
    rng = random.Random(0)
    rows = [
        {
            "question": f"What do {' '.join(rng.sample(WORDS, 4))} and {n} more make?",
            "rationale": f"{' '.join(rng.choices(WORDS, k=num_words))} so 4 pens + {n} pens = {n + 4} pens",
            "answer": str(n + 4),
        }
        for n in range(40)
    ]
    Dataset.from_list(rows).to_json(folder / "rows.jsonl")
    given = ["--dataset_name", str(folder / "rows.jsonl"), "--model_name_or_path", backbone]
    quick = ["--max_steps", "1", "--num_scored_rows", "0", "--crvae.num_scored_rows", "0", "--disable_tqdm", "true"]
    quick += ["--head_warmup_steps", "2"]
    small = ["--crvae.backbone_config.hidden_size", "32", "--crvae.per_device_train_batch_size", "4"]
    return main(["train", "atf", *given, "--output_dir", str(folder / "run"), *quick, *small, *flags])


@pytest.mark.parametrize(
    ("num_words", "flags", "chunks"),
    [(3, [], ("lines", 64)), (3, ["--crvae.chunk_by", "tokens"], ("tokens", 8)), (150, [], ("tokens", 32))],
)
def test_a_chunk_is_a_short_line_or_grows_with_the_rationales(num_words, flags, chunks, backbone, tmp_path):
    assert train(backbone, tmp_path, num_words, "--crvae.max_steps", "1", "--min_codec_gain", "0", *flags) == 0
    model = AutoModel.from_pretrained(tmp_path / "run")
    assert (model.get_crvae().config.chunk_by, model.get_crvae().config.chunk_size) == chunks
    assert (model.config.head_type, model.config.next_chunk_bytes) == ("clean_flow", 0)


def test_a_recipe_takes_the_backbone_of_an_earlier_thought_model(backbone, tmp_path, capsys):
    (second := tmp_path / "second").mkdir()
    assert train(backbone, tmp_path, 3, "--max_thoughts", "0", "--warmup_steps", "0", "--learning_rate", "0.1") == 0
    flags = ["--crvae.max_steps", "1", "--min_codec_gain", "0", "--learning_rate", "0"]
    assert train(str(tmp_path / "run"), second, 3, *flags, "--backbone_config.num_hidden_layers", "1") == 1
    assert "is a thought model" in capsys.readouterr().err
    assert train(str(tmp_path / "run/checkpoint-1"), second, 3, *flags) == 1
    assert "holds a LoRA adapter" in capsys.readouterr().err
    assert train(str(tmp_path / "run"), second, 3, *flags) == 0
    assert train(str(second / "run/crvae"), tmp_path, 3, *flags) == 1
    assert "Give it as `crvae`" in capsys.readouterr().err
    models = AutoModel.from_pretrained(tmp_path / "run"), AutoModel.from_pretrained(second / "run")
    first, later = (model.backbone.model.layers[0].mlp.up_proj.weight for model in models)
    untrained = AutoModelForCausalLM.from_pretrained(backbone).model.layers[0].mlp.up_proj.weight
    assert first.equal(later) and not first.equal(untrained) and models[1].config.max_thoughts > 0


def test_a_recipe_takes_the_backbone_of_a_bundled_model_by_its_name(tmp_path):
    (rows := tmp_path / "rows.csv").write_text("question,rationale,answer\n" + "2*3,2*3=6,6\n4*2,4*2=8,8\n")
    given = [
        "--dataset_name",
        str(rows),
        "--model_name_or_path",
        "multiplication",
        "--output_dir",
        str(tmp_path / "run"),
    ]
    still = ["--max_thoughts", "0", "--hold_out", "0", "--max_steps", "1", "--learning_rate", "0"]
    assert main(["train", "atf", *given, *still, "--num_scored_rows", "0"]) == 0
    later, first = (AutoModel.from_pretrained(folder) for folder in (tmp_path / "run", bundled("multiplication")))
    assert later.get_input_embeddings().weight.equal(first.get_input_embeddings().weight)
    assert later.config.backbone_name == "multiplication"


def test_a_recipe_takes_the_codec_of_a_bundled_model_by_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = ["--model_name_or_path", "routes", "--crvae", "routes", "--output_dir", "run", "--max_rows", "2"]
    recipe = str(Path(__file__).parents[2] / "examples/recipes/routes.yaml")
    assert main(["train", recipe, *given, "--max_steps", "1", "--eval_dataset_name", "null"]) == 0
    later, first = (AutoModel.from_pretrained(folder).get_crvae() for folder in ("run", bundled("routes")))
    assert all(weights.equal(first.state_dict()[name]) for name, weights in later.state_dict().items())
    for shared in ("README.md", "config.json", "crvae/config.json"):
        assert bundled("routes") not in (tmp_path / "run" / shared).read_text("utf-8")


def test_a_bundled_model_without_a_codec_is_refused_as_one(tmp_path):
    with pytest.raises(ValueError, match="must be a CR-VAE"):
        run_recipe({"method": "atf", "output_dir": str(tmp_path), "model_name_or_path": "routes", "crvae": "sudoku",
                    "dataset_name": "routes"})  # fmt: skip


def test_the_budget_of_thoughts_grows_to_what_the_data_needs(backbone, tmp_path):
    flags = ["--crvae.max_steps", "1", "--min_codec_gain", "0", "--crvae.chunk_size", "1"]
    assert train(backbone, tmp_path, 40, *flags) == 0
    model = AutoModel.from_pretrained(tmp_path / "run")
    rationales = Dataset.from_json(str(tmp_path / "rows.jsonl"))["rationale"][:]
    assert model.config.max_thoughts == max(map(len, model.get_crvae().chunk_texts(rationales))) > 32


def test_a_codec_that_has_not_learned_stops_the_run_before_the_head_trains(backbone, tmp_path, capsys):
    assert train(backbone, tmp_path, 3, "--crvae.max_steps", "1") == 1
    assert "under-trained" in capsys.readouterr().err
    assert not list((tmp_path / "run").glob("*.safetensors"))


def test_a_codec_that_has_learned_its_rows_by_heart_is_told_apart(backbone, tmp_path, capsys):
    flags = ["--crvae.max_steps", "250", "--crvae.learning_rate", "1e-2", "--latent_dim", "4"]
    assert train(backbone, tmp_path, 16, *flags) == 1
    assert "by heart" in capsys.readouterr().err


def test_a_lossy_codec_passes():
    scores = {"codec_gain": 0.15, "codec_tokens": 0.26}
    assert CodecCheck(min_codec_gain=0.1).require_gain(scores, scores) is None


def test_a_check_needs_rows_to_hold_out(tmp_path, capsys):
    flags = ["--eval_dataset_name", "null", "--min_codec_gain", "0.1", "--output_dir", str(tmp_path)]
    assert main(["train", "examples/recipes/atf_arithmetic.yaml", *flags]) == 1
    assert "`hold_out: 0.05`" in capsys.readouterr().err


def test_a_solution_past_the_context_leaves_later_prompts_room(backbone, tmp_path):
    rows = [{"question": f"What is {n}?", "rationale": f"It is {n}.", "answer": str(n)} for n in range(40)]
    Dataset.from_list([*rows, {**rows[0], "answer": "7 " * 3000}]).to_json(tmp_path / "long.jsonl")
    flags = ["--dataset_name", str(tmp_path / "long.jsonl"), "--answer_style", "result", "--checker", "routes"]
    assert train(backbone, tmp_path, 3, *flags, "--crvae.max_steps", "1", "--min_codec_gain", "0") == 0
    assert AutoModel.from_pretrained(tmp_path / "run").generation_config.max_new_tokens == 2048 // 3


def test_colars_budget_of_thoughts_grows_too(backbone, tmp_path):
    row = {"question": "What is it?", "rationale": "7" * 301, "answer": "7"}
    Dataset.from_list([row]).to_json(tmp_path / "rows.jsonl")
    options = {"method": "colar", "model_name_or_path": backbone, "dataset_name": str(tmp_path / "rows.jsonl")}
    run_recipe({**options, "output_dir": str(tmp_path / "run"), "compression": 3, "max_steps": 1, "disable_tqdm": True})
    assert AutoModel.from_pretrained(tmp_path / "run").config.max_thoughts == 101
