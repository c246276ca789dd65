"""Training through LoRA, and checkpoints that hold only their difference from a backbone."""

import copy
import json
import os
import shutil

import pytest
import torch
from huggingface_hub import constants
from peft import LoraConfig, PeftModel
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForCausalLM, BitsAndBytesConfig, pipeline

from latent_reasoning import (
    ATFForCausalLM,
    ATFSFTConfig,
    ATFSFTTrainer,
    CRVAEModel,
    LatentReasoningPipeline,
    encode_dataset,
    save_adapter,
)
from latent_reasoning.cli.main import main
from tests.support.bare_python import run_without_package
from tests.support.tiny_models import (
    QUESTIONS,
    backbone_config,
    encode,
    quick_args,
    shaken,
    sums,
    tiny_atf,
    tiny_crvae,
    tiny_tokenizer,
)
from tests.support.tiny_solvers import FLM, tiny_solver

OPTIONS = {"latent_dim": 4, "min_thoughts": 2, "max_thoughts": 3, "num_flow_steps": 2}


@pytest.fixture(scope="module")
def encoded():
    return encode_dataset(sums(8), tiny_crvae()[0])


def publish(folder, family="qwen3", **changes):
    tokenizer = tiny_tokenizer()
    shaken(AutoModelForCausalLM.from_config(backbone_config(tokenizer, family, **changes))).save_pretrained(folder)
    return str(folder)


def train(model, encoded, folder, lora, **options):
    trainer = ATFSFTTrainer(model, quick_args(ATFSFTConfig, folder, **options), encoded, peft_config=lora)
    trainer.train()
    trainer.save_model()
    return model.eval()


@torch.no_grad()
def logits(model):
    return model(torch.tensor([[5, 9, 17, model.config.latent_token_id, model.config.end_latent_token_id]])).logits


@pytest.mark.parametrize("whole", [None, ["embed_tokens"], ["lm_head"]])
def test_with_tied_embeddings_the_saved_model_is_the_trained_one(whole, encoded, tmp_path):
    model = tiny_atf("qwen3")[0]
    lora = LoraConfig(r=2, modules_to_save=whole)
    train(model, encoded, tmp_path, lora, learning_rate=0.1, save_strategy="steps", save_steps=2)
    for folder in (tmp_path, tmp_path / "checkpoint-2"):
        torch.testing.assert_close(logits(AutoModel.from_pretrained(folder)), logits(model), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["qwen3", "llama", "gpt2"])
def test_an_adapter_after_two_stages_of_lora_is_small_and_is_the_model(family, encoded, tmp_path):
    backbone = publish(tmp_path / "backbone", family)
    model = ATFForCausalLM.from_backbone(backbone, tiny_tokenizer(), **OPTIONS)
    for stage in ("first", "second"):
        train(model, encoded, tmp_path / stage, LoraConfig(r=2))
        model = AutoModel.from_pretrained(tmp_path / stage)
    save_adapter(model, tmp_path / "small", backbone)

    stored = load_file(tmp_path / "small/adapter/adapter_model.safetensors")
    assert all("lora_" in key or "trainable_tokens" in key for key in stored if ".backbone." in key)
    assert json.loads((tmp_path / "small/adapter/adapter_config.json").read_text())["r"] == 4
    assert not (tmp_path / "small/model.safetensors").exists()
    for load in (AutoModel.from_pretrained, ATFForCausalLM.from_pretrained):
        torch.testing.assert_close(load(tmp_path / "small").state_dict(), model.state_dict(), atol=1e-5, rtol=0)

    bare = ATFForCausalLM.from_backbone(backbone, tiny_tokenizer(), **OPTIONS)
    by_peft = PeftModel.from_pretrained(bare, tmp_path / "small/adapter").merge_and_unload()
    torch.testing.assert_close(by_peft.state_dict(), model.state_dict(), atol=1e-5, rtol=0)


@pytest.fixture
def adapter(tmp_path):
    """A model with a layer changed in full, whose CR-VAE is the first layer of the same backbone."""
    backbone = publish(tmp_path / "backbone", "llama")
    model = ATFForCausalLM.from_backbone(backbone, tiny_tokenizer(), **OPTIONS)
    model.generation_config.max_new_tokens = 5
    for part in (model.thought_head, model.backbone.model.layers[0].mlp):
        shaken(part)
    cut = {"num_hidden_layers": 1}
    model.set_crvae(
        CRVAEModel.from_backbone(
            backbone, tiny_tokenizer(), latent_dim=4, chunk_size=4, registers_per_chunk=1, backbone_kwargs=cut
        )
    )
    save_adapter(model, tmp_path / "small", backbone)
    return tmp_path / "small", LatentReasoningPipeline(model, model.saved_tokenizer)


def test_an_adapter_answers_through_the_pipeline_and_the_command_and_is_saved_whole(adapter, tmp_path, capsys):
    folder, pipe = adapter
    assert not list(folder.rglob("model.safetensors"))
    expected = pipe(QUESTIONS, seed=0, decode_thoughts=True)
    loaded = pipeline("latent-reasoning", model=str(folder), pipeline_class=LatentReasoningPipeline)
    assert loaded(QUESTIONS, seed=0, decode_thoughts=True) == expected
    loaded.model.save_pretrained(tmp_path / "whole")
    capsys.readouterr()
    assert main(["run", str(folder), QUESTIONS[0], "--seed", "0"]) == 0
    printed = capsys.readouterr().out

    os.rename(tmp_path / "backbone", tmp_path / "gone")
    assert main(["run", str(tmp_path / "whole"), QUESTIONS[0], "--seed", "0"]) == 0
    assert capsys.readouterr().out == printed
    with pytest.raises(OSError, match=r"is an adapter, and its backbone .* could not be fetched"):
        AutoModel.from_pretrained(folder)


@pytest.mark.slow
def test_an_adapter_needs_neither_the_package_nor_peft(adapter):
    printed = run_without_package(f"""
        import json
        from transformers import pipeline

        pipe = pipeline("latent-reasoning", model="{adapter[0]}", trust_remote_code=True)
        print(json.dumps(pipe({QUESTIONS}, seed=0, decode_thoughts=True)))
    """)
    assert json.loads(printed) == adapter[1](QUESTIONS, seed=0, decode_thoughts=True)


def test_an_adapter_refuses_a_local_backbone_in_which_one_number_has_changed(adapter, tmp_path):
    file = tmp_path / "backbone/model.safetensors"
    weights = {key: value.clone() for key, value in load_file(file).items()}
    weights["model.embed_tokens.weight"][200, 7] += 0.01
    save_file(weights, file)
    with pytest.raises(ValueError, match=r"is an adapter for other weights than .*backbone holds now"):
        AutoModel.from_pretrained(adapter[0])


def test_an_adapter_keeps_its_backbone_and_its_crvae_when_the_hubs_main_moves_on(tmp_path, monkeypatch):
    """The Hub here is its cache, read offline."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def release(commit):
        for name, save in {"lm": publish, "crvae": tiny_crvae()[0].save_pretrained}.items():
            save(tmp_path / f"models--team--{name}/snapshots/{commit}")
            (tmp_path / f"models--team--{name}/refs").mkdir(exist_ok=True)
            (tmp_path / f"models--team--{name}/refs/main").write_text(commit)

    release("a" * 40)
    model = ATFForCausalLM.from_backbone("team/lm", tiny_tokenizer(), **OPTIONS)
    model.set_crvae("team/crvae")
    save_adapter(model, tmp_path / "small")
    release("b" * 40)
    loaded = AutoModel.from_pretrained(tmp_path / "small")
    torch.testing.assert_close(loaded.state_dict(), model.state_dict())
    torch.testing.assert_close(loaded.get_crvae().state_dict(), model.get_crvae().state_dict())


@pytest.mark.parametrize("load", [AutoModel.from_pretrained, ATFForCausalLM.from_pretrained], ids=["auto", "class"])
def test_a_lora_checkpoint_opens_wherever_its_run_is_moved_and_never_on_another_runs_base(load, encoded, tmp_path):
    options = {"learning_rate": 0.1, "save_strategy": "steps", "save_steps": 2, "merge_adapter": False}
    model = train(tiny_atf()[0], encoded, tmp_path / "run", LoraConfig(r=2), **options)
    alone = shutil.copytree(tmp_path / "run/checkpoint-2", tmp_path / "alone")
    torch.testing.assert_close(logits(load(alone)), logits(model))
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    with pytest.raises(ValueError, match="its base is gone"):
        load(alone)

    args = quick_args(ATFSFTConfig, tmp_path / "run", max_steps=3)
    later = ATFSFTTrainer(tiny_atf()[0], args, encoded, peft_config=LoraConfig(r=2))
    for folder in (moved, moved / "checkpoint-2"):
        torch.testing.assert_close(logits(load(folder)), logits(model))
    with pytest.raises(ValueError, match="was trained on another base"):
        load(alone)
    with pytest.raises(ValueError, match="is an adapter for other weights"):
        later.train(resume_from_checkpoint=str(alone))


def test_a_damaged_adapter_is_refused(adapter):
    file = adapter[0] / "adapter/adapter_model.safetensors"
    weights = {key: value.clone() for key, value in load_file(file).items()}
    for part in ("thought_in.weight", "trainable_tokens"):
        save_file({key: value for key, value in weights.items() if part not in key}, file)
        with pytest.raises(ValueError, match=f"lacks .*{part}"):
            AutoModel.from_pretrained(adapter[0])
    os.truncate(file, 1000)
    with pytest.raises(ValueError, match=r"adapter_model\.safetensors is cut off"):
        AutoModel.from_pretrained(adapter[0])


@pytest.mark.parametrize("spare_rows", [1, 8])
@pytest.mark.parametrize("tokenizer_has_markers", [False, True])
def test_markers_in_spare_rows_are_initialised_and_trained_ones_are_kept(spare_rows, tokenizer_has_markers):
    tokenizer = tiny_tokenizer()
    config, known = backbone_config(tokenizer), len(tokenizer)
    config.vocab_size += spare_rows
    backbone = shaken(AutoModelForCausalLM.from_config(config))
    for table in (backbone.get_input_embeddings(), backbone.get_output_embeddings()):
        table.weight.data[known:] = 0
    if tokenizer_has_markers:
        tokenizer.add_tokens(["<latent>", "</latent>"], special_tokens=True)
    model = ATFForCausalLM.from_backbone(backbone, tokenizer)
    for table in (model.get_input_embeddings(), model.get_output_embeddings()):
        assert table.weight[known : known + 2].std(1).tolist() == pytest.approx([0.125, 0.125], rel=0.5)
    again = ATFForCausalLM.from_backbone(copy.deepcopy(model.backbone), tokenizer)
    torch.testing.assert_close(again.backbone.state_dict(), model.backbone.state_dict(), atol=0, rtol=0)


@pytest.fixture
def four_bits():
    pytest.importorskip("bitsandbytes")
    return {
        "quantization_config": BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4"),
        "device_map": "cpu",
    }


def quantised(model):
    return {name.partition(".")[0] for name, module in model.named_modules() if type(module).__name__ == "Linear4bit"}


@pytest.mark.slow
def test_in_four_bits_only_the_backbone_is_quantised(four_bits, tmp_path):
    model, tokenizer = tiny_atf(backbone_changes={"hidden_size": 64, "intermediate_size": 64, "head_dim": 32})
    model.config.crvae_mean = [0.1234567, 1.0, 2.0, 3.0]
    model.set_crvae(tiny_crvae()[0])
    model.save_pretrained(tmp_path)
    small = AutoModel.from_pretrained(tmp_path, dtype=torch.bfloat16, **four_bits)
    assert quantised(small) == quantised(AutoModel.from_pretrained(tmp_path / "crvae", **four_bits)) == {"backbone"}
    torch.testing.assert_close(small.thought_head.state_dict(), model.thought_head.state_dict(), atol=0, rtol=0)
    assert small.config.crvae_mean == model.config.crvae_mean
    options = {"min_thoughts": 1, "max_thoughts": 1, "seed": 0, "return_dict_in_generate": True}
    assert small.generate(**encode(tokenizer), **options).thoughts.isfinite().all()


@pytest.mark.slow
@pytest.mark.parametrize("start", ["backbone", "checkpoint"])
def test_qlora_trains_with_the_default_targets_and_saves_what_it_trained(start, four_bits, encoded, tmp_path):
    backbone = publish(tmp_path / "backbone", hidden_size=64, intermediate_size=64, head_dim=32)
    if start == "backbone":
        model = ATFForCausalLM.from_backbone(backbone, tiny_tokenizer(), backbone_kwargs=four_bits, **OPTIONS)
    else:
        ATFForCausalLM.from_backbone(backbone, tiny_tokenizer(), **OPTIONS).save_pretrained(tmp_path / "start")
        model = AutoModel.from_pretrained(tmp_path / "start", **four_bits)
    with pytest.raises(ValueError, match="only through LoRA"):
        train(model, encoded, tmp_path / "run", None)
    before = logits(model)
    train(model, encoded, tmp_path / "run", LoraConfig(r=2), bf16=start == "checkpoint")
    assert {weight.dtype for weight in model.thought_head.parameters()} == {torch.float32}
    saved = AutoModel.from_pretrained(tmp_path / "run")
    assert not quantised(saved)
    assert (logits(saved) - logits(model)).norm() < 0.2 * (before - logits(model)).norm()


@pytest.mark.slow
def test_a_solver_in_four_bits_is_close_to_itself(four_bits, tmp_path):
    solver, ids = tiny_solver(FLM, hidden_size=64).eval(), torch.tensor([[6, 7, 8]])
    solver.save_pretrained(tmp_path)
    models = solver, AutoModel.from_pretrained(tmp_path, **four_bits)
    whole, small = (model.evaluate(ids, None, ids, torch.tensor([0.4]))[0] for model in models)
    assert 0 < (whole - small).norm() < 0.5 * whole.norm()


def test_an_adapter_cut_to_a_rank_keeps_the_strongest_directions(tmp_path):
    backbone = publish(tmp_path / "backbone")
    model = ATFForCausalLM.from_backbone(backbone, tiny_tokenizer(), **OPTIONS)
    weight = model.backbone.model.layers[0].self_attn.q_proj.weight
    left, right = (torch.linalg.qr(torch.randn(size, 3)).Q for size in weight.shape)
    expected = weight.detach() + left[:, :2] @ torch.diag(torch.tensor([3.0, 2.0])) @ right[:, :2].T
    weight.data = expected + left[:, 2:] @ right[:, 2:].T
    save_adapter(model, tmp_path / "small", backbone, max_rank=2)
    loaded = ATFForCausalLM.from_pretrained(tmp_path / "small")
    torch.testing.assert_close(loaded.backbone.model.layers[0].self_attn.q_proj.weight, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("size", [1e-2, 10.0])
def test_an_adapter_in_eight_bits_rounds_a_change_of_any_size_by_a_few_percent(size, tmp_path):
    backbone = publish(tmp_path / "backbone")
    model, bare = (ATFForCausalLM.from_backbone(backbone, tiny_tokenizer(), **OPTIONS) for _ in range(2))
    weight = model.backbone.model.layers[0].self_attn.q_proj.weight
    change = size * torch.randn(len(weight), 2) @ torch.randn(2, weight.shape[1])
    weight.data += change
    save_adapter(model, tmp_path / "small", backbone, float8=True)
    stored = load_file(tmp_path / "small/adapter/adapter_model.safetensors")
    assert {value.element_size() for key, value in stored.items() if "lora_" in key} == {1}
    by_peft = PeftModel.from_pretrained(bare, tmp_path / "small/adapter").merge_and_unload()
    for loaded in (ATFForCausalLM.from_pretrained(tmp_path / "small"), by_peft):
        assert (loaded.backbone.model.layers[0].self_attn.q_proj.weight - weight).norm() < 0.06 * change.norm()
