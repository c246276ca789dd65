import pytest
import torch

from latent_reasoning import ATFSFTConfig, ATFSFTTrainer, CRVAEModel, CRVAETrainer, CRVAETrainingConfig, encode_dataset
from latent_reasoning.trainers.atf import encoding
from tests.support.tiny_models import quick_args, shaken, sums, tiny_atf, tiny_crvae


@pytest.fixture
def encoded_rows(monkeypatch):
    """The size of each batch that reaches the encoder."""
    sizes, original = [], CRVAEModel.encode_tokens

    def counting(self, input_ids, chunk_index, sample=False):
        sizes.append(len(input_ids))
        return original(self, input_ids, chunk_index, sample)

    monkeypatch.setattr(CRVAEModel, "encode_tokens", counting)
    monkeypatch.setattr(encoding, "SHARD_ROWS", 6)
    return sizes


def test_rows_keep_their_order_and_get_their_own_registers(encoded_rows, tmp_path):
    crvae = shaken(tiny_crvae()[0])
    encoded = encode_dataset(sums(), crvae, batch_size=4, cache_dir=tmp_path)
    assert encoded_rows == [4, 2, 4, 2, 4]
    assert encoded.remove_columns("registers")[:] == sums()[:]
    for row in encoded:
        [alone] = crvae.encode([row["prompt"]], [row["rationale"]])
        torch.testing.assert_close(torch.tensor(row["registers"]), alone, atol=1e-4, rtol=1e-4)


def test_the_cache_follows_the_weights_and_the_rows(encoded_rows, tmp_path):
    crvae, _ = tiny_crvae()
    first = encode_dataset(sums(12), crvae, cache_dir=tmp_path)[:]
    encoded_rows.clear()
    crvae.save_pretrained(tmp_path / "crvae")
    assert encode_dataset(sums(12), CRVAEModel.from_pretrained(tmp_path / "crvae"), cache_dir=tmp_path)[:] == first
    assert encoded_rows == []

    encode_dataset(sums(15), crvae, cache_dir=tmp_path)
    assert encoded_rows == [3]

    crvae.posterior.bias.data[0] += 1
    changed = encode_dataset(sums(12), crvae, cache_dir=tmp_path)
    assert changed[0]["registers"][0][0] == pytest.approx(first["registers"][0][0][0] + 1, abs=1e-5)


def test_long_rows_make_small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(encoding, "BATCH_TOKENS", 100, raising=False)
    crvae, shapes = tiny_crvae()[0], []
    crvae.backbone.model.layers[0].register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape[:2]))
    encode_dataset(sums(), crvae, cache_dir=tmp_path)
    assert sum(rows for rows, _ in shapes) == 16 and len({rows for rows, _ in shapes[:-1]}) > 1
    assert all(rows * width <= 100 < (rows + 1) * width for rows, width in shapes[:-1])
    assert list(encoding.batches_by_tokens([5, 300, 50, 40], 3)) == [[1], [2, 3], [0]]


def test_only_the_last_layers_states_are_kept(tmp_path):
    crvae, outputs = tiny_crvae()[0], []
    crvae.backbone.model.register_forward_hook(lambda *call: outputs.append(call[-1]))
    encode_dataset(sums(2), crvae, cache_dir=tmp_path)
    assert all(state is None for state in (outputs[0].hidden_states or [])[:-1])


def test_a_bfloat16_trainer_encodes_in_bfloat16_and_only_exact_registers_are_shared(tmp_path):
    crvae, dtypes = tiny_crvae()[0], []
    crvae.backbone.model.layers[0].mlp.register_forward_hook(lambda *call: dtypes.append(call[-1].dtype))

    def registers(bf16, cache):
        args = quick_args(ATFSFTConfig, tmp_path, bf16=bf16, encoding_cache_dir=str(tmp_path / cache))
        rows = ATFSFTTrainer(tiny_atf()[0], args, sums(3), crvae=crvae).train_dataset["registers"]
        return torch.tensor([register for row in rows for register in row])

    rounded, exact = registers(True, "a"), registers(False, "a")
    assert dtypes == [torch.bfloat16, torch.float32]
    assert 0 < (rounded - exact).norm() < 0.02 * exact.norm()
    assert torch.equal(registers(True, "a"), exact) and len(dtypes) == 2


def test_rationales_are_tokenized_once_for_training_and_encoding_and_long_ones_never_whole(tmp_path, monkeypatch):
    seen, original, crvae = [], CRVAEModel.chunks, tiny_crvae()[0]
    monkeypatch.setattr(CRVAEModel, "chunks", lambda self, texts, tok: seen.extend(texts) or original(self, texts, tok))
    traces = sums().add_item({"prompt": "1+1?", "rationale": (long := "1+1=2\n" * 5000), "answer": "2"})
    args = quick_args(CRVAETrainingConfig, tmp_path / "crvae", max_rationale_length=40)
    CRVAETrainer(crvae, args=args, train_dataset=traces).save_model()
    assert sums()[0]["rationale"] in seen and long.strip() not in seen
    seen.clear()
    saved = CRVAEModel.from_pretrained(tmp_path / "crvae")
    assert len(encode_dataset(traces, saved, max_rationale_length=40, cache_dir=tmp_path)) == len(sums()) and not seen
