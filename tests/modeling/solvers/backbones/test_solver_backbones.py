from pathlib import Path

import pytest
import torch
from transformers import AttentionInterface, AutoModel, DynamicCache, GPT2Config, GPT2LMHeadModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from latent_reasoning.modeling.solvers.backbones.grid_backbone import SudokuUnits
from latent_reasoning.modeling.solvers.backbones.solver_layers import rotated, rotations
from latent_reasoning.recipes.recipe_files import read_recipe
from tests.support.tiny_solvers import COT, DENOISERS, FLM, MAZE, MDLM, SOLVERS, SUDOKU, encode, tiny_solver

PAPER_RECIPES = Path(__file__).parents[4] / "examples" / "recipes" / "flm_paper"
TABLE_5 = {
    "maze10_6": 44.94,
    "maze10_8": 59.11,
    "maze10_12": 87.47,
    "maze15_8": 59.90,
    "maze15_12": 88.25,
    "maze15_14": 139.00,
    "maze20_14": 140.83,
    "maze20_20": 258.81,
    "maze20_24": 309.19,
    "sudoku_extreme_12": 86.88,
}


def millions_of_parameters(model_class, **options):
    with torch.device("meta"):
        return round(model_class(model_class.config_class(**options)).num_parameters() / 1e6, 2)


@pytest.mark.parametrize("name", TABLE_5)
def test_the_recipes_have_the_parameter_counts_of_table_5(name):
    assert millions_of_parameters(FLM, **read_recipe(PAPER_RECIPES / f"{name}_layers.yaml")["model"]) == TABLE_5[name]


@pytest.mark.parametrize("model_class", DENOISERS)
def test_every_process_defaults_to_the_papers_maze10_model(model_class):
    assert millions_of_parameters(model_class) == 59.11
    assert model_class.config_class().vocab_size == 31


def as_gpt2(backbone):
    config = GPT2Config(
        vocab_size=31,
        n_positions=256,
        n_embd=16,
        n_layer=2,
        n_head=2,
        activation_function="gelu",
        tie_word_embeddings=False,
        bos_token_id=None,
        eos_token_id=3,
    )
    names = {
        "tokens": "transformer.wte",
        "positions": "transformer.wpe",
        "blocks": "transformer.h",
        "attention_norm": "ln_1",
        "mlp_norm": "ln_2",
        "attention.qkv": "attn.c_attn",
        "attention.output": "attn.c_proj",
        "mlp.0": "mlp.c_fc",
        "mlp.2": "mlp.c_proj",
        "norm": "transformer.ln_f",
        "head": "lm_head",
    }
    weights = {}
    for name, weight in backbone.state_dict().items():
        for ours, theirs in names.items():
            name = name.replace(ours, theirs)
        weights[name] = weight.T if ".c_" in name and weight.ndim == 2 else weight
    gpt2 = GPT2LMHeadModel(config).eval()
    gpt2.load_state_dict(weights)
    return gpt2


def test_cot_has_gpt2s_loss_and_its_greedy_decoding():
    model = tiny_solver(COT, num_hidden_layers=2, answer_length=8)
    gpt2, ids, labels = as_gpt2(model.backbone), torch.randint(5, 31, (4, 6)), torch.randint(5, 31, (4, 5))
    expected = gpt2(torch.cat([ids, labels], 1), labels=torch.cat([torch.full_like(ids, -100), labels], 1)).loss
    torch.testing.assert_close(model(ids, labels).loss, expected)
    options = {"max_new_tokens": 8, "do_sample": False, "suppress_tokens": [2], "pad_token_id": 3}
    assert torch.equal(model.generate(ids), gpt2.generate(ids, attention_mask=torch.ones_like(ids), **options)[:, 6:])


@pytest.mark.parametrize("backbone", ["sequence", "grid"])
def test_the_first_position_sees_the_last_and_the_time(backbone):
    network = tiny_solver(FLM, backbone=backbone).backbone
    ids, state, t = torch.randint(5, 31, (1, 26)), torch.randn(1, 26, 31), torch.zeros(1)
    changed = state.index_fill(1, torch.tensor(24), 3)
    first = [network(ids, torch.ones_like(ids), *inputs)[0, 0] for inputs in [(state, t), (changed, t), (state, t + 1)]]
    assert not torch.allclose(first[0], first[1], atol=1e-5)
    assert not torch.allclose(first[0], first[2], atol=1e-5)


def test_a_sudoku_cell_hears_from_its_row_column_and_box():
    hidden = torch.randn(1, 81, 8, requires_grad=True)
    SudokuUnits(8)(hidden)[0, 9 * 4 + 7].sum().backward()
    heard = {divmod(cell, 9) for cell in hidden.grad[0].abs().sum(-1).nonzero()[:, 0].tolist()}
    assert heard == {(r, c) for r in range(9) for c in range(9) if r == 4 or c == 7 or (r // 3, c // 3) == (1, 2)}


@pytest.mark.parametrize(("model_class", "backbone"), [*((cls, "sequence") for cls in SOLVERS), (FLM, "grid")])
def test_attn_implementation_reaches_the_attention(model_class, backbone, tmp_path):
    causal = []

    def recording(module, *args, **kwargs):
        causal.append(module.is_causal)
        return sdpa_attention_forward(module, *args, **kwargs)

    AttentionInterface.register("recording", recording)
    model = tiny_solver(model_class, backbone=backbone)
    assert model.config._attn_implementation == "sdpa"
    model.save_pretrained(tmp_path)
    inputs = encode(model, "1234", "4321")
    expected = model.generate(**inputs, num_steps=2, seed=0)
    for name in ("eager", "recording"):
        loaded = AutoModel.from_pretrained(tmp_path, attn_implementation=name)
        assert torch.equal(loaded.generate(**inputs, num_steps=2, seed=0), expected)
    assert set(causal) == {model_class is COT}


@pytest.mark.parametrize(
    ("model_class", "backbone", "task", "text"),
    [
        (FLM, "grid", "maze", MAZE),
        (FLM, "grid", "sudoku", SUDOKU),
        *((cls, "sequence", None, "123") for cls in SOLVERS),
    ],
)
def test_every_parameter_gets_a_gradient_as_ddp_needs(model_class, backbone, task, text):
    model = tiny_solver(model_class, backbone=backbone, task=task).train()
    inputs = encode(model, *[text] * 4)
    model(**inputs, labels=inputs["input_ids"]).loss.backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in model.parameters())


def test_rotary_positions_are_complex_turns_and_leave_half_of_the_pairs():
    heads, places = torch.randn(1, 1, 5, 8), torch.arange(5)
    turned = torch.complex(*heads.chunk(2, dim=-1)) * (1j * places[:, None] * torch.tensor([1, 0.1, 0, 0])).exp()
    torch.testing.assert_close(rotated(heads, rotations(places, 8)), torch.cat([turned.real, turned.imag], dim=-1))


def test_a_rotary_model_reads_the_same_with_padding_and_with_a_cache():
    model, ids = tiny_solver(COT, rotary=True), torch.randint(5, 15, (1, 9))
    whole, cache = model.backbone(ids, torch.ones_like(ids), keep=1), DynamicCache()
    padded = torch.nn.functional.pad(ids, (3, 0))
    model.backbone(padded[:, :-1], (padded[:, :-1] > 0).long(), keep=1, cache=cache)
    torch.testing.assert_close(model.backbone(padded[:, -1:], (padded > 0).long(), keep=1, cache=cache), whole)
    model.config.rotary = False
    assert not torch.allclose(model.backbone(ids, torch.ones_like(ids), keep=1), whole, atol=1e-6)


def test_a_patch_is_a_linear_map_of_its_one_hot_tokens():
    network, ids, state = tiny_solver(FLM, patch_size=3).backbone, torch.randint(5, 31, (2, 5)), torch.randn(2, 4, 31)
    blank, t = torch.zeros(2, 1, 31), torch.zeros(2)
    rows = torch.cat([blank, torch.nn.functional.one_hot(ids, 31), state, blank, blank], dim=1)
    hidden = network.encode(rows.view(2, 4, 93) @ network.tokens.weight + network.time(t), None, keep=2)
    torch.testing.assert_close(network(ids, None, state, t), network.head(hidden).view(2, 6, 31)[:, :4])


@pytest.mark.parametrize("padding", [(1, 0), (5, 0), (0, 4), (2, 2)])
@pytest.mark.parametrize("model_class", [FLM, MDLM, COT])
def test_patches_do_not_depend_on_the_padding(model_class, padding):
    model, ids = tiny_solver(model_class, patch_size=3, answer_length=7), torch.randint(5, 31, (2, 7))
    padded, logits = torch.nn.functional.pad(ids, padding), []
    for prompts in (ids, padded):
        torch.manual_seed(0)
        logits.append(model(prompts, labels=ids).logits)
    torch.testing.assert_close(*logits)
    assert torch.equal(model.generate(padded, (padded > 0).long(), seed=0), model.generate(ids, seed=0))


def test_cot_with_patches_writes_with_the_logits_that_it_is_trained_on():
    model, steps = tiny_solver(COT, patch_size=3, answer_length=6), []
    model.backbone.head.weight.data[model.config.eos_token_id] = 0  # so that no answer ends early
    ids = encode(model, "1234", "4321432")["input_ids"]
    hook = model.backbone.register_forward_hook(lambda module, inputs, logits: steps.append(logits))
    written = model.generate(ids, (ids > 0).long())
    hook.remove()
    assert len(steps) == 6
    torch.testing.assert_close(model(ids, written).logits, torch.cat(steps, dim=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"backbone": "grid", "patch_size": 2}, "needs the `sequence`"), ({"patch_size": 0}, "`patch_size` must")],
)
def test_a_patch_size_that_cannot_work_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tiny_solver(FLM, **options)
