import json

import pytest
import torch
from peft import LoraConfig
from torch.nn import functional as F
from transformers import AutoModel, AutoModelForCausalLM

from latent_reasoning import ATFForCausalLM, ATFSFTConfig, ATFSFTTrainer, LatentReasoningPipeline, encode_dataset
from tests.support.tiny_models import (
    backbone_config,
    encode,
    quick_args,
    shaken,
    sums,
    tiny_atf,
    tiny_crvae,
    tiny_tokenizer,
)


@pytest.fixture(scope="module")
def encoded():
    torch.manual_seed(0)
    return encode_dataset(sums(), shaken(tiny_crvae(registers_per_chunk=1)[0]))


def weights(model):
    return {name: weight.detach().clone() for name, weight in model.named_parameters()}


def test_the_loss_is_equation_5_plus_the_stop_loss(encoded, tmp_path):
    model, tokenizer = tiny_atf(head_type="mse", thought_loss_weight=3.0, stop_loss_weight=0.5)
    trainer = ATFSFTTrainer(model, quick_args(ATFSFTConfig, tmp_path), encoded)
    go_on, stop, embed = model.config.latent_token_id, model.config.end_latent_token_id, model.get_input_embeddings()
    text, stops, thought = [], [], []
    for row in encoded.select(range(3)):
        z = (torch.tensor(row["registers"]) - torch.tensor(model.config.crvae_mean)) / model.config.crvae_scale
        prompt, answer = tokenizer.encode(row["prompt"]), tokenizer.encode(row["answer"])
        parts = embed(torch.tensor([*prompt, go_on])), model.thought_in(z), embed(torch.tensor([stop, *answer]))
        output = model.backbone(inputs_embeds=torch.cat(parts)[None], output_hidden_states=True)
        targets = torch.tensor([*[go_on] * len(z), stop, *answer, tokenizer.eos_token_id])
        losses = F.cross_entropy(output.logits[0, len(prompt) :], targets, reduction="none")
        stops.append(losses[: len(z) + 1])
        text.append(losses[len(z) + 1 :])
        states = model.head_input(output.hidden_states[-1][0, len(prompt) : len(prompt) + len(z)])
        thought.append((model.thought_head.sample(states, None, 1, 1.0) - z).square())
    expected = torch.cat(text).mean() + 3 * torch.cat(thought).mean() + 0.5 * torch.cat(stops).mean()
    batch = trainer.data_collator(list(trainer.train_dataset.select(range(3))))
    torch.testing.assert_close(model(**batch).loss, expected)


def test_gradient_accumulation_matches_a_large_batch(encoded, tmp_path):
    results = []
    for batch_size, accumulation in ((8, 1), (2, 4)):
        torch.manual_seed(0)
        model, _ = tiny_atf(head_type="mse")
        options = {"per_device_train_batch_size": batch_size, "gradient_accumulation_steps": accumulation}
        args = quick_args(ATFSFTConfig, tmp_path, optim="sgd", max_grad_norm=0, **options)
        trainer = ATFSFTTrainer(model, args, encoded)
        trainer.train()
        results.append((weights(model), trainer.state.log_history[0]))
    torch.testing.assert_close(results[0][0], results[1][0], atol=1e-4, rtol=1e-4)
    for name in ("loss", "text_loss", "thought_loss", "stop_loss", "grad_norm"):
        assert results[0][1][name] == pytest.approx(results[1][1][name], rel=1e-3)


@pytest.mark.parametrize("head_type", ["clean_flow", "flow", "mse", "gaussian"])
def test_training_moves_every_weight(head_type, encoded, tmp_path):
    model, _ = tiny_atf(head_type=head_type, thought_noise=0.3)
    before = weights(model)
    ATFSFTTrainer(model, quick_args(ATFSFTConfig, tmp_path, activation_checkpointing=True), encoded).train()
    assert [name for name, weight in weights(model).items() if torch.equal(weight, before[name])] == []


def test_a_model_learns_its_answers_and_how_long_to_think(encoded, tmp_path):
    tokenizer = tiny_tokenizer()
    config = backbone_config(tokenizer, initializer_range=0.1)
    model = ATFForCausalLM.from_backbone(config, tokenizer, latent_dim=4, head_type="mse")
    rows = encoded.select(range(6))
    ATFSFTTrainer(model, quick_args(ATFSFTConfig, tmp_path, max_steps=120, logging_steps=999), rows).train()
    results = LatentReasoningPipeline(model, tokenizer)(rows, batch_size=6, max_new_tokens=4)
    assert [(r["answer"], r["num_thoughts"]) for r in results] == [(r["answer"], len(r["registers"])) for r in rows]


@pytest.mark.parametrize("family", ["llama", "qwen3", "gpt2"])
@pytest.mark.parametrize("merge", [True, False])
def test_lora_trains_the_head_and_markers_and_reloads(family, merge, encoded, tmp_path):
    model, tokenizer = tiny_atf(family)
    table = model.get_input_embeddings().weight.detach().clone()
    head = model.thought_head.state_in.weight.detach().clone()
    args = quick_args(ATFSFTConfig, tmp_path, merge_adapter=merge, save_strategy="steps", save_steps=2)
    trainer = ATFSFTTrainer(model, args, encoded, peft_config=LoraConfig(r=2))
    trainer.train()
    trainer.save_model()

    assert (tmp_path / "adapter_config.json").exists() != merge
    options = {"seed": 0, "min_thoughts": 2, "max_thoughts": 2, "return_dict_in_generate": True}
    expected = model.generate(**encode(tokenizer), **options)
    for folder in (tmp_path, tmp_path / "checkpoint-2"):
        loaded = AutoModel.from_pretrained(folder)
        output = loaded.generate(**encode(tokenizer), **options)
        torch.testing.assert_close(output.thoughts, expected.thoughts, atol=1e-3, rtol=1e-3)
        assert torch.equal(output.sequences, expected.sequences)
        changed = (loaded.get_input_embeddings()(torch.arange(len(table))) != table).any(1).nonzero().flatten()
        assert changed.tolist() == [model.config.latent_token_id, model.config.end_latent_token_id]
        assert not torch.equal(loaded.thought_head.state_in.weight, head)


def test_a_lora_run_resumes_to_the_same_weights_and_its_live_model_is_not_saved_broken(encoded, tmp_path):
    results = []
    for checkpoint in (None, str(tmp_path / "checkpoint-2")):
        torch.manual_seed(0)
        model, _ = tiny_atf("qwen3")
        args = quick_args(ATFSFTConfig, tmp_path, max_steps=4, save_strategy="steps", save_steps=2)
        ATFSFTTrainer(model, args, encoded, peft_config=LoraConfig(r=2)).train(checkpoint)
        results.append(weights(model))
    torch.testing.assert_close(*results, atol=0, rtol=0)
    with pytest.raises(ValueError, match="unmerged adapter"):
        model.save_pretrained(tmp_path / "broken")


def test_a_budget_below_the_datas_lengths_is_pointed_out(encoded, tmp_path, caplog):
    ATFSFTTrainer(tiny_atf(max_thoughts=2)[0], quick_args(ATFSFTConfig, tmp_path), encoded)
    assert "needs `max_thoughts` up to 3, but the model's default is 2" in caplog.text


def test_a_checkpoint_is_self_contained_and_pickles_nothing_of_ours(tmp_path):
    args = quick_args(ATFSFTConfig, tmp_path, save_strategy="steps", save_steps=2)
    ATFSFTTrainer(tiny_atf()[0], args, sums(), crvae=tiny_crvae()[0]).train()
    folder = tmp_path / "checkpoint-2"
    files = {file.name for file in folder.iterdir()}
    assert files >= {"modeling_atf.py", "latent_reasoning_pipeline.py", "tokenizer.json", "README.md", "crvae"}
    assert "training_args.bin" not in files
    assert json.loads((folder / "config.json").read_text())["crvae_registers_per_chunk"] == 2

    continued = ATFSFTTrainer(str(folder), quick_args(ATFSFTConfig, tmp_path / "more"), sums(4), sums(4))
    assert continued.evaluate(continued.eval_dataset).keys() >= {
        "eval_loss",
        "eval_text_loss",
        "eval_thought_loss",
        "eval_stop_loss",
    }


def test_thoughts_are_normalised_by_saved_statistics(encoded, tmp_path):
    model, _ = tiny_atf()
    ATFSFTTrainer(model, quick_args(ATFSFTConfig, tmp_path), encoded).save_model()
    normalised = AutoModel.from_pretrained(tmp_path).normalize(torch.tensor(sum(encoded["registers"], [])))  # noqa: RUF017
    torch.testing.assert_close(normalised.mean(0), torch.zeros(4), atol=1e-5, rtol=0)
    assert normalised.square().mean().item() == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("has_registers", [False, True])
def test_a_model_without_thoughts_trains_on_none(has_registers, encoded, tmp_path):
    rows = encoded if has_registers else sums()
    model, tokenizer = tiny_atf(max_thoughts=0)
    markers, losses = [model.config.latent_token_id, model.config.end_latent_token_id], []
    for row in rows:
        answer = [*tokenizer(row["answer"])["input_ids"], tokenizer.eos_token_id]
        ids = torch.tensor([model.encode_prompt(row["prompt"], tokenizer) + markers + answer[:-1]])
        losses += F.cross_entropy(model(ids).logits[0, -len(answer) :], torch.tensor(answer), reduction="none").tolist()
    trainer = ATFSFTTrainer(model, quick_args(ATFSFTConfig, tmp_path, per_device_train_batch_size=len(rows)), rows)
    trainer.train()
    assert trainer.state.log_history[0]["thought_loss"] == 0
    assert trainer.state.log_history[0]["text_loss"] == pytest.approx(sum(losses) / len(losses), rel=1e-3)


def test_the_prompt_is_trained_on_only_when_asked(encoded, tmp_path):
    counts = []
    for completion_only in (True, False):
        args = quick_args(ATFSFTConfig, tmp_path, completion_only_loss=completion_only)
        trainer = ATFSFTTrainer(tiny_atf()[0], args, encoded)
        counts.append(trainer.data_collator([trainer.train_dataset[0]])["counts"][0])
    assert counts[1] - counts[0] == len(trainer.train_dataset[0]["prompt_ids"]) - 1


def test_long_rows_are_dropped_and_counted_not_truncated(tmp_path, caplog):
    rows = sums(4).add_item({"prompt": "1?", "rationale": "1", "answer": "7" * 60})
    rows = rows.add_item({"prompt": "1?", "rationale": "1" * 50, "answer": "7"})
    args = quick_args(ATFSFTConfig, tmp_path, max_length=50, max_rationale_length=40)
    assert len(ATFSFTTrainer(tiny_atf()[0], args, rows, crvae=tiny_crvae()[0]).train_dataset) == 4
    assert "1 for a rationale of more than 40 tokens" in caplog.text
    assert "1 for taking more than 50 positions" in caplog.text


def test_a_non_finite_loss_stops_the_run(encoded, tmp_path):
    model, _ = tiny_atf()
    model.thought_in.weight.data.fill_(torch.nan)
    with pytest.raises(FloatingPointError, match="not finite at step 1"):
        ATFSFTTrainer(model, quick_args(ATFSFTConfig, tmp_path), encoded).train()


def test_bad_input_is_named_before_training(encoded, tmp_path):
    args = quick_args(ATFSFTConfig, tmp_path)
    with pytest.raises(ValueError, match=r"`latent_dim` 8.*`latent_dim` 4"):
        ATFSFTTrainer(tiny_atf()[0], args, sums(), crvae=tiny_crvae(latent_dim=8)[0])
    with pytest.raises(ValueError, match="size 4, but the model's `latent_dim` is 8"):
        ATFSFTTrainer(tiny_atf(latent_dim=8)[0], args, encoded)
    with pytest.raises(ValueError, match="needs a `crvae`"):
        ATFSFTTrainer(tiny_atf()[0], args, sums())
    with pytest.raises(ValueError, match="has the columns prompt, rationale;"):
        ATFSFTTrainer(tiny_atf()[0], args, sums().remove_columns("answer"), crvae=tiny_crvae()[0])
    with pytest.raises(ValueError, match="from_backbone"):
        ATFSFTTrainer(AutoModelForCausalLM.from_config(backbone_config(tiny_tokenizer())), args, encoded)
    with pytest.raises(ValueError, match="`formatting_func` is not supported"):
        ATFSFTTrainer(tiny_atf()[0], args, encoded, formatting_func=str)


@pytest.mark.parametrize("option", [{"packing": True}, {"loss_type": "dft"}, {"neftune_noise_alpha": 5.0}])
def test_an_inherited_option_that_cannot_work_is_refused_by_name(option, tmp_path):
    with pytest.raises(ValueError, match=f"`{next(iter(option))}` is not supported"):
        ATFSFTConfig(str(tmp_path), **option)


def test_a_lora_runs_checkpoint_finds_the_crvae_in_its_base(tmp_path):
    (model, _), (crvae, _) = tiny_atf(), tiny_crvae()
    args = quick_args(ATFSFTConfig, tmp_path, save_strategy="steps", save_steps=2)
    ATFSFTTrainer(model, args, sums(8), peft_config=LoraConfig(r=2), crvae=crvae).train()
    found = AutoModel.from_pretrained(tmp_path / "checkpoint-2").get_crvae()
    torch.testing.assert_close(found.state_dict(), crvae.state_dict(), atol=0, rtol=0)
