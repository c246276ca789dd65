import pytest
import torch
from peft import LoraConfig
from transformers import AutoModel

from latent_reasoning import ATFSFTConfig, ATFSFTTrainer
from latent_reasoning.modeling.thoughts.atf.next_chunk import recent_thoughts
from latent_reasoning.modeling.thoughts.atf.running_norm import RunningNorm
from latent_reasoning.modeling.thoughts.atf.thought_heads import HEADS
from latent_reasoning.trainers.atf.thought_batches import lay_out
from tests.support.tiny_models import encode, quick_args, shaken, sums, tiny_atf, tiny_crvae

GUESSING = {"next_chunk_bytes": 4, "next_chunk_hidden_size": 16, "thought_history": 2}


def test_a_thoughts_history_is_the_ones_before_it():
    history = recent_thoughts(torch.tensor([[1.0], [2.0], [3.0]]), 2)
    assert history.tolist() == [[0, 0], [0, 1], [1, 2], [2, 3]]


def test_the_running_norm_removes_what_all_states_share():
    norm, shared = RunningNorm(3), torch.tensor([100.0, -50.0, 0.0])
    for _ in range(5):
        norm(shared + 0.1 * torch.randn(500, 3))
    std, mean = torch.std_mean(norm.eval()(shared + 0.1 * torch.randn(2000, 3)), dim=0)
    torch.testing.assert_close(torch.stack([mean, std]), torch.tensor([[0.0] * 3, [1.0] * 3]), atol=0.12, rtol=0)


def test_training_conditions_the_head_as_thinking_does():
    """A head that regresses one point has no loss on the thoughts that it made itself."""
    model, tokenizer = tiny_atf(head_type="mse", **GUESSING)
    inputs = encode(tokenizer)
    thoughts = model.generate(**inputs, min_thoughts=5, max_thoughts=5, return_dict_in_generate=True).thoughts
    prompts = [
        ids[mask.bool()].tolist() for ids, mask in zip(inputs["input_ids"], inputs["attention_mask"], strict=True)
    ]
    rows = [(prompt, chain[:count], [5]) for prompt, chain, count in zip(prompts, thoughts, (5, 1, 3), strict=True)]
    assert model(**lay_out(model.config, rows)).losses["thought_loss"] < 1e-6 < thoughts.var()


@pytest.mark.parametrize("lora", [False, True])
def test_a_warm_started_model_reloads_and_resumes_as_it_was_trained(lora, tmp_path):
    def trained(resume=None):
        torch.manual_seed(0)
        model, tokenizer = tiny_atf("qwen3", **GUESSING)
        crvae = shaken(tiny_crvae(registers_per_chunk=1)[0])
        options = {"start_at_tokens": True, "head_warmup_steps": 3, "head_learning_rate": 1e-3}
        args = quick_args(ATFSFTConfig, tmp_path, max_steps=4, save_strategy="steps", save_steps=2, **options)
        trainer = ATFSFTTrainer(model, args, sums(), crvae=crvae, peft_config=LoraConfig(r=2) if lora else None)
        trainer.train(resume)
        assert {group["initial_lr"] for group in trainer.optimizer.param_groups} == {1e-2, 1e-3}
        return trainer, encode(tokenizer)

    def thoughts(model):
        return model.generate(**inputs, seed=0, min_thoughts=3, max_thoughts=3, return_dict_in_generate=True).thoughts

    whole, inputs = trained()
    resumed, _ = trained(str(tmp_path / "checkpoint-2"))
    whole.save_model(str(tmp_path / "saved"))
    for model in (resumed.core_model, AutoModel.from_pretrained(tmp_path / "saved")):
        torch.testing.assert_close(thoughts(model), thoughts(whole.core_model), atol=2e-3, rtol=2e-3)


def test_another_crvae_brings_its_own_normalisation(tmp_path):
    model, _ = tiny_atf()
    first, second = (shaken(tiny_crvae(registers_per_chunk=1)[0]) for _ in range(2))
    means = []
    for crvae, rows in ((first, sums()), (first, sums(3)), (second, sums())):
        trainer = ATFSFTTrainer(model, quick_args(ATFSFTConfig, tmp_path), rows, crvae=crvae)
        means.append(model.config.crvae_mean)
    registers = torch.tensor([register for row in trainer.train_dataset["registers"] for register in row])
    assert means[0] == means[1] != means[2] == pytest.approx(registers.mean(0).tolist(), abs=1e-5)


def test_a_cold_guess_conditions_thinking_on_its_likeliest_bytes_and_leaves_the_loss_alone():
    model, _ = tiny_atf(head_type="mse", **GUESSING)
    states, chains = torch.randn(50, model.embedding_size), torch.randn(50, 2, model.config.latent_dim)
    batch = lay_out(model.config, [([5, 6], torch.randn(3, model.config.latent_dim), [5])])
    batch["chunk_bytes"] = torch.randint(256, (3, model.config.next_chunk_bytes))
    loss, (warm, logits) = model(**batch).loss, model.next_chunk.guess(states, chains.mT.flatten(1))
    model.config.guess_temperature = 1e-9
    certain = model.next_chunk.condition(torch.nn.functional.one_hot(logits.argmax(-1), 256).log())
    expected = warm - model.next_chunk.condition(logits) + certain
    torch.testing.assert_close(model.head_input(states, chains.unbind(1)), expected, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(expected, warm) and model(**batch).loss == loss


def test_a_head_with_a_buffer_that_loading_would_lose_is_refused():
    class Floored(HEADS["mse"]):
        def __init__(self, *sizes):
            super().__init__(*sizes)
            self.register_buffer("floor", torch.tensor(0.05), persistent=False)

    with pytest.raises(ValueError, match="would lose its buffer `floor`"):
        tiny_atf(head_type=Floored)
