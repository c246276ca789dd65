import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn import functional as F

from latent_reasoning.modeling.thoughts.atf.modeling_crvae import pad_examples
from tests.support.tiny_models import LATENT_DIM, shaken, tiny_crvae

PROMPTS = ["What is 2 plus 3 plus 1?", "Why?"]
RATIONALES = ["2 + 3 = 5\n5 + 1 = 6", "4 + 4 = 8"]


@pytest.fixture
def crvae():
    return shaken(tiny_crvae()[0])


def test_a_later_chunk_cannot_change_an_earlier_register(crvae):
    first, second = crvae.encode(PROMPTS[:1] * 2, ["2 + 3 = 5\n5 + 1 = 6", "2 + 3 = 5\n9 - 77 = 0\n1"])
    assert (len(first), len(second)) == (4, 6)
    torch.testing.assert_close(first[:2], second[:2])
    assert not torch.allclose(first[2:4], second[2:4], atol=1e-2)


def test_a_register_depends_on_the_prompt_and_on_earlier_chunks(crvae):
    base, other_prompt, other_start = crvae.encode(["1?", "2?", "1?"], ["3\n4", "3\n4", "5\n4"])
    assert not torch.allclose(base[2:], other_prompt[2:], atol=1e-3)
    assert not torch.allclose(base[2:], other_start[2:], atol=1e-3)


def test_a_batch_encodes_and_decodes_as_its_rows_alone(crvae):
    together = crvae.encode(PROMPTS, RATIONALES)
    decoded = crvae.decode(together)
    for row in range(2):
        [alone] = crvae.encode(PROMPTS[row : row + 1], RATIONALES[row : row + 1])
        torch.testing.assert_close(together[row], alone, atol=1e-4, rtol=1e-4)
        [ids] = crvae.decode([alone])
        assert torch.equal(decoded[row, : len(ids)], ids)


def test_any_prefix_of_the_registers_decodes(crvae):
    registers = torch.randn(6, LATENT_DIM)
    [whole] = crvae.decode([registers])
    for count in range(7):
        [ids] = crvae.decode([registers[:count]])
        assert (ids == crvae.config.eos_token_id).sum() == (count + 1) // 2
        if count % 2 == 0:
            assert torch.equal(ids, whole[: len(ids)])


def test_token_chunks_have_the_given_size():
    crvae, tokenizer = tiny_crvae(chunk_by="tokens", chunk_size=3)
    assert crvae.tokenize(["1"], ["1234567"], tokenizer)["chunk_index"] == [[0, 1, 1, 1, 2, 2, 2, 3]]


@pytest.mark.parametrize(("mark_end", "last"), [(False, "3+4=7\n"), (True, "3+4=7")])
def test_only_a_marked_end_lacks_its_line_end(mark_end, last):
    crvae, _ = tiny_crvae(mark_end=mark_end, registers_per_chunk=1)
    assert crvae.chunk_texts(["1+2=3\n3+4=7", "3+4=7 \r\n\n"]) == [["1+2=3\n", last], [last]]


def test_chunks_of_a_fixed_size_mark_the_end_with_an_empty_line():
    crvae, _ = tiny_crvae(mark_end=True, chunk_by="tokens", chunk_size=4, registers_per_chunk=1)
    assert crvae.chunk_texts(["1+2=3\n", "3+4="]) == [["1+2=", "3\n\n"], ["3+4=", "\n\n"]]


def test_the_loss_is_the_elbo_of_a_decoder_that_sees_only_registers(crvae):
    crvae.config.kl_weight, crvae.config.kl_floor = 0.3, 0.0
    tokenizer, embed = crvae.saved_tokenizer, crvae.get_input_embeddings()
    batch = pad_examples(**crvae.tokenize(PROMPTS, RATIONALES, tokenizer))
    token_losses = []
    for registers, rationale in zip(crvae.encode(PROMPTS, RATIONALES), RATIONALES, strict=True):
        embeds = torch.zeros(0, 32)
        for pair, line in zip(registers.split(2), rationale.splitlines(), strict=True):
            ids = torch.tensor([*tokenizer.encode(f"{line}\n"), tokenizer.eos_token_id])
            embeds = torch.cat([embeds, crvae.register_in(pair), embed(ids[:-1]) + crvae.register_in(pair).mean(0)])
            logits = crvae.backbone(inputs_embeds=embeds[None]).logits[0, -len(ids) :]
            token_losses.append(F.cross_entropy(logits, ids, reduction="none"))
    token_losses = torch.cat(token_losses)
    mean, log_variance = crvae._posterior(**batch, per_chunk=2)
    kl = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0.0, 1.0)).sum()
    torch.testing.assert_close(crvae(**batch).loss, (token_losses.sum() + 0.3 * kl) / len(token_losses))


def test_registers_are_stochastic_in_training_and_on_request(crvae):
    batch = pad_examples(**crvae.tokenize(PROMPTS, RATIONALES, crvae.saved_tokenizer))
    assert crvae.train()(**batch).loss != crvae(**batch).loss
    assert torch.equal(crvae.encode(PROMPTS, RATIONALES)[0], crvae.encode(PROMPTS, RATIONALES)[0])
    assert not torch.equal(crvae.encode(PROMPTS, RATIONALES, sample=True)[0], crvae.encode(PROMPTS, RATIONALES)[0])


def test_bad_input_is_named(crvae):
    with pytest.raises(ValueError, match="empty"):
        crvae.encode(["Why?"], [" "])
    with pytest.raises(ValueError, match="past the model's context of 128"):
        crvae.encode(["Why?"], ["1" * 200])
    with pytest.raises(ValueError, match=rf"\[T, {LATENT_DIM}\]"):
        crvae.decode([torch.zeros(2, LATENT_DIM + 1)])
