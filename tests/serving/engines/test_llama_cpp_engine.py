"""The real llama.cpp, against the torch engine. The first export fetches llama.cpp's converter."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import AutoModel, pipeline

from latent_reasoning import bundled
from latent_reasoning.cli.loading import load_model
from latent_reasoning.cli.main import main
from latent_reasoning.evaluation.reasoners import build_reasoner
from latent_reasoning.modeling.compiled import compiled_engine
from latent_reasoning.modeling.core.portable import weights_digest
from latent_reasoning.modeling.thoughts.engines import ENGINES
from latent_reasoning.serving.export.exports import export_gguf
from tests.modeling.thoughts.atf.test_atf_generation import uneven_margin
from tests.support.served import contents, serving
from tests.support.tiny_baselines import text_model, tiny_baseline
from tests.support.tiny_models import QUESTIONS, encode, tiny_atf

pytestmark = [pytest.mark.slow, pytest.mark.download]

PRODUCTS = {f"{a} * {b}": str(a * b) for a, b in zip(range(1013, 9999, 449), range(9871, 1000, -437), strict=False)}


def exported(model, tokenizer, folder):
    export_gguf(model, tokenizer, folder)
    return load_model(str(folder))[0]


def relative_error(found, expected):
    return float((found - expected).norm() / expected.norm())


@pytest.fixture(scope="module")
def atf(tmp_path_factory):
    torch.manual_seed(0)
    model, tokenizer = tiny_atf(backbone_changes={"max_position_embeddings": 1024})
    for layer in model.backbone.model.layers:  # or attention is so sharp that rounding alone changes a long chain
        layer.self_attn.q_proj.weight.data *= 0.5
    return model, exported(model, tokenizer, tmp_path_factory.mktemp("atf")), tokenizer


@pytest.fixture(scope="module")
def multiplier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multiplier")
    flags = ["--format", "gguf", "--quantization", "Q4_K_M", "--output_dir", str(folder)]
    assert main(["export", "multiplication", *flags]) == 0
    return folder


@pytest.mark.parametrize("guidance", [1, 2])
def test_samples_that_stop_unevenly_think_and_answer_as_on_torch(atf, guidance):
    model, gguf, tokenizer = atf
    inputs, options = encode(tokenizer), {"seed": 3, "num_return_sequences": 3, "thought_guidance": guidance}
    options |= {"stop_margin": uneven_margin(model, inputs, **options), "return_dict_in_generate": True}
    expected, output = model.generate(**inputs, **options), gguf.generate(**inputs, **options, engine="llama.cpp")
    assert torch.equal(output.num_thoughts, expected.num_thoughts)
    assert relative_error(output.thoughts, expected.thoughts) < 0.05  # a random head magnifies rounding
    assert (output.sequences == expected.sequences).all(1).sum() >= 8
    again = gguf.generate(**inputs, thoughts=expected.thoughts, num_thoughts=expected.num_thoughts, **options)
    assert (again.sequences == expected.sequences).all(1).sum() >= 8


def test_compile_leaves_the_backbone_to_llama_cpp_and_takes_the_head(atf, monkeypatch):
    _, gguf, tokenizer = atf
    calls, options = [], {**encode(tokenizer), "seed": 3, "min_thoughts": 2, "max_thoughts": 2}
    monkeypatch.setattr(compiled_engine, "compiled", lambda function, _: calls.append(function) or function)
    assert torch.equal(gguf.generate(**options, compile=True), gguf.generate(**options))
    assert len(calls) == 2


@pytest.mark.parametrize("state", [True, False])
@torch.no_grad()
def test_long_rows_fork_and_go_on_as_an_uncached_forward_does(atf, state):
    model, gguf, _ = atf
    lengths, rows, embeds, more = [600, 1, 430], [2, 0, 0, 1], torch.randn(3, 600, 32), torch.randn(4, 1, 32)
    mask = (torch.arange(600, 0, -1) <= torch.tensor(lengths)[:, None]).long()
    with ENGINES["llama.cpp"](gguf.backbone, 601) as engine:
        first = engine.prefill(embeds, mask, state=state)
        engine.fork(torch.tensor(rows))
        second = engine.step(more)
    for place, row in enumerate(rows):
        whole = torch.cat([embeds[row, -lengths[row] :], more[place]])
        truth = model.backbone(inputs_embeds=whole[None], output_hidden_states=True)
        assert relative_error(first.logits[row], truth.logits[0, -2]) < 0.02
        assert relative_error(second.logits[place], truth.logits[0, -1]) < 0.02
        assert relative_error(second.state[place], truth.hidden_states[-1][0, -1]) < 0.02


def test_samples_share_one_prefill(atf, monkeypatch):
    from latent_reasoning.serving.engines.llama_cpp_library import Context

    _, gguf, tokenizer = atf
    fed, feed, inputs = [], Context.feed, encode(tokenizer)
    monkeypatch.setattr(Context, "feed", lambda self, x, *a, **k: fed.append(len(x)) or feed(self, x, *a, **k))
    gguf.generate(**inputs, num_return_sequences=5, max_thoughts=0, max_new_tokens=1)
    assert sum(fed) == inputs["attention_mask"].sum() + len(QUESTIONS) * (1 + 5)  # and the two markers


def test_coconut_thinks_in_the_states_of_another_architecture(tmp_path):
    model, tokenizer = tiny_baseline("coconut", "qwen3", max_thoughts=2)
    gguf, inputs = exported(model, tokenizer, tmp_path), encode(tokenizer)
    expected, output = (m.generate(**inputs, return_dict_in_generate=True) for m in (model, gguf))
    assert relative_error(output.thoughts, expected.thoughts) < 0.02
    chains = list(expected.thoughts)
    assert gguf.thought_reader(tokenizer)(chains) == model.thought_reader(tokenizer)(chains)


def test_a_text_model_writes_what_stock_generate_does(tmp_path):
    model, tokenizer = text_model()
    reasoner = build_reasoner(exported(model, tokenizer, tmp_path), tokenizer, engine="llama.cpp")
    prompts = [reasoner.prompt_ids(question) for question in QUESTIONS]
    written = [model.generate(torch.tensor([prompt]))[0, len(prompt) :] for prompt in prompts]
    expected = [tokenizer.decode(ids, skip_special_tokens=True).strip() for ids in written for _ in range(2)]
    assert [result["text"] for result in reasoner.answer(prompts, range(3), 2, 0)] == expected


def test_a_backbone_that_llama_cpp_computes_otherwise_is_refused(tmp_path):
    with pytest.raises(ValueError, match="does not compute this backbone as torch does"):
        export_gguf(*tiny_atf("mistral"), tmp_path / "new")  # llama.cpp leaves out its sliding window
    assert not any(tmp_path.iterdir())


def test_a_quantised_model_multiplies_from_the_command_line_the_pipeline_and_the_server(multiplier, capsys):
    assert main(["run", str(multiplier), "4821 * 7306", "--seed", "0", "--engine", "llama.cpp"]) == 0
    assert capsys.readouterr().out.split()[-3] == str(4821 * 7306)
    assert main(["eval", str(multiplier), "--data", "multiplication", "--limit", "4"]) == 0
    assert '"mean_thoughts": 16.0' in capsys.readouterr().out
    pipe = pipeline("latent-reasoning", model=str(multiplier), trust_remote_code=True)
    torch.ones(256, 256).bfloat16() @ torch.ones(256, 256).bfloat16()  # with AMX, this takes the thread's tiles
    with ThreadPoolExecutor(3) as threads:
        answers = [result["answer"] for result in threads.map(lambda text: pipe(text, seed=0), PRODUCTS)]
    assert sum(map(str.__eq__, answers, PRODUCTS.values())) >= 0.8 * len(PRODUCTS)
    assert pipe("2967 * 6361", seed=0, decode_thoughts=True)["thoughts"][:2] == ["7*1:007", "7*6:042"]
    with serving(pipe.model, pipe.tokenizer) as served:
        assert contents(served.ask("4821 * 7306", seed=0, n=2)) == [str(4821 * 7306)] * 2
    original = AutoModel.from_pretrained(bundled("multiplication"))
    assert (multiplier / "backbone.gguf").stat().st_size < original.backbone.num_parameters()


def test_an_export_saves_again_and_is_known_by_its_layers(multiplier, tmp_path):
    model = AutoModel.from_pretrained(multiplier)
    model.save_pretrained(tmp_path)
    assert (tmp_path / "backbone.gguf").read_bytes() == (multiplier / "backbone.gguf").read_bytes()
    assert weights_digest(AutoModel.from_pretrained(tmp_path)) == weights_digest(model)
    other = type(model.backbone).in_place_of(model.backbone, tmp_path / "config.json", "Q4_K_M")
    assert weights_digest(other) != weights_digest(model.backbone)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--engine", "torch"], "only on the llama.cpp engine"),
        (["--num_samples", "257"], "at most 256 rows"),
        (["--max_new_tokens", "300"], "past the model's context of 256"),
    ],
)
def test_what_an_export_cannot_do_gets_one_line(multiplier, flags, message, capsys):
    assert main(["run", str(multiplier), "4821 * 7306", *flags]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("damage", ["missing", "cut off", "another model's", "another of its shape"])
def test_a_damaged_gguf_gets_one_line(multiplier, atf, damage, tmp_path, capfd):
    file = shutil.copytree(multiplier, tmp_path / "copy") / "backbone.gguf"
    whole = file.read_bytes()
    file.unlink()
    if damage == "another of its shape":
        file.write_bytes(whole[:-64] + bytes(64))
    elif damage != "missing":
        file.write_bytes(whole[:-5000] if damage == "cut off" else atf[1].backbone.gguf_file.read_bytes())
    capfd.readouterr()
    assert main(["run", str(file.parent), "4821 * 7306"]) == 1
    [line] = capfd.readouterr().err.splitlines()
    assert "backbone.gguf" in line


def test_keep_ffn_down_costs_the_bytes_of_those_matrices_alone(tmp_path):
    command = ["export", "multiplication", "--format", "gguf", "--quantization", "Q8_0", "--output_dir"]
    assert main([*command, str(tmp_path / "pure")]) == main([*command, str(tmp_path / "kept"), "--keep_ffn_down"]) == 0
    pure, kept = ((tmp_path / name / "backbone.gguf").stat().st_size for name in ("pure", "kept"))
    weights = load_model("multiplication")[0].backbone.named_parameters()
    count = sum(weight.numel() for name, weight in weights if "down_proj" in name)
    assert kept - pure == count * (2 - 34 / 32)  # Q8_0 stores 32 numbers and their scale in 34 bytes
