import json

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, pipeline
from transformers.utils import is_flash_attn_2_available

from latent_reasoning import LatentReasoningPipeline, generate_mazes
from latent_reasoning.modeling.solvers.solver_tokenizer import EOS_ID, MASK_ID, SEP_ID
from latent_reasoning.trainers.solvers.solver_batches import training_rows
from tests.support.bare_python import run_without_package
from tests.support.tiny_solvers import (
    COT,
    FLM,
    MAZE,
    MAZE_DRAWING,
    MDLM,
    PAIRINGS,
    SOLVED_MAZE,
    SOLVED_SUDOKU,
    SOLVERS,
    SUDOKU,
    always_answering,
    encode,
    tiny_solver,
)

ALL_PAIRINGS = [*PAIRINGS, (COT, "autoregressive")]


def pipe_of(model):
    return LatentReasoningPipeline(model, model.saved_tokenizer)


@pytest.mark.parametrize(("model_class", "sampler"), PAIRINGS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("backbone", "step_counts"),
    [
        ("sequence", [1, 2, 3, 11]),
        ("grid", [1, 4]),
        pytest.param("sequence", [4, 8, 16, 32, 64, 128, 256, 511, 512], marks=pytest.mark.slow),
    ],
)
def test_no_sampler_changes_the_puzzle_or_leaves_a_mask(model_class, sampler, dtype, backbone, step_counts):
    model = tiny_solver(model_class, backbone=backbone).to(dtype)
    puzzle = encode(model, "123456789", "000111222")["input_ids"]
    original = puzzle.clone()

    def check_and_favour_the_mask(_, inputs, logits):
        assert torch.equal(inputs[0], original)
        return logits.index_fill(-1, torch.tensor(MASK_ID), 20)

    model.backbone.register_forward_hook(check_and_favour_the_mask)
    for num_steps in step_counts:
        answers = model.generate(puzzle, num_steps=num_steps, sampler=sampler, do_sample=num_steps % 2 == 0)
        assert answers.shape == (2, 10)
        assert not (answers == MASK_ID).any()
    assert torch.equal(puzzle, original)


@pytest.mark.parametrize(("model_class", "sampler"), ALL_PAIRINGS)
@pytest.mark.parametrize("padding_side", ["left", "right"])
def test_a_batch_gives_the_answers_of_its_rows_alone(model_class, sampler, padding_side):
    model, texts = tiny_solver(model_class, answer_length=6).train(), ["12", "9876543", "555"]
    model.saved_tokenizer.padding_side = padding_side
    options = {"num_steps": 3, "sampler": sampler, "do_sample": True, "num_return_sequences": 2}
    together = model.generate(**encode(model, *texts), **options, seed=3)
    assert torch.equal(
        together, torch.cat([model.generate(**encode(model, text), **options, seed=3) for text in texts])
    )
    assert len(together.unique(dim=0)) == 6
    assert not torch.equal(together, model.generate(**encode(model, *texts), **options, seed=4))
    assert model.training


def test_a_grid_model_without_a_fixed_size_answers_mixed_sizes_in_order():
    pipe, small = pipe_of(tiny_solver(MDLM, backbone="grid", task="maze")), "11111" + "12031" + "11111" * 3
    mazes = [MAZE, small, MAZE.replace("0", "1", 1)]
    assert pipe(mazes, batch_size=3, num_steps=2, seed=0) == [pipe(maze, num_steps=2, seed=0) for maze in mazes]


def scripted_cot(scripts, **options):
    """A CoT model whose rows write the given token ids."""
    model, columns = tiny_solver(COT, **options), iter(torch.tensor(scripts).T)
    model.backbone.register_forward_hook(lambda *_: torch.nn.functional.one_hot(next(columns), 31)[:, None].float())
    return model


def test_cot_returns_what_follows_the_trace_and_counts_each_rows_evaluations():
    equals = 19
    scripts = [
        [10, 11, equals, 6, 7, EOS_ID, 9, 9],
        [equals, 8, EOS_ID, 9, 9, 9, 9, 9],
        [equals, 6, 6, 6, 6, 6, 6, 6],  # never ends its answer
        [10] * 8,  # never ends its trace
    ]
    model = scripted_cot(scripts, task="maze", max_position_embeddings=10)
    output = model.generate(torch.tensor([[5, 5, SEP_ID]] * 4), return_dict_in_generate=True)
    assert output.sequences.tolist() == [[6, 7, EOS_ID], [8, EOS_ID, EOS_ID], [6, 6, 6], [EOS_ID] * 3]
    assert output.num_evaluations.tolist() == [6, 3, 4, 7]
    assert model.saved_tokenizer.decode(output.traces[0]) == "56="


def test_without_its_trace_cot_learns_and_writes_the_answer_alone():
    model = scripted_cot([[6, 7, EOS_ID]], task="maze", with_trace=False)
    assert model.generate(torch.tensor([[5, 5, SEP_ID]])).tolist() == [[6, 7, EOS_ID]]
    assert training_rows(generate_mazes(4, 1, 0, 0)["train"], model.config)[0]["trace"] == ""


@pytest.mark.parametrize(
    ("task", "puzzle", "answer", "valid"),
    [
        ("maze", MAZE_DRAWING, SOLVED_MAZE, True),
        ("maze", MAZE, SOLVED_MAZE.replace("4", "0", 1), False),
        ("sudoku", SUDOKU, SOLVED_SUDOKU, True),
        ("sudoku", SUDOKU, SOLVED_SUDOKU[::-1], False),
        (None, "321\n", "123", None),
    ],
)
def test_the_pipeline_checks_answers_against_the_rules(task, puzzle, answer, valid):
    pipe = pipe_of(always_answering(tiny_solver(FLM, task=task), answer))
    assert pipe(puzzle, num_steps=4) == {"answer": answer, "valid": valid, "num_evaluations": 4}


@pytest.mark.parametrize(
    ("config", "text", "options", "message"),
    [
        ({"task": "maze", "answer_length": 122}, MAZE, {}, "boards of 11×11 characters, not of 7×7"),
        ({}, "12z", {}, "'z' at position 3"),
        ({}, " \n", {}, "empty"),
        ({}, "1" * 200, {}, "402 tokens, and this model has room for 256"),
        ({"backbone": "grid"}, "123", {}, "square board"),
        ({}, "1", {"num_steps": 0}, "`num_steps`"),
        ({}, "1", {"num_steps": 10**9}, "`num_steps`"),
        ({}, "1", {"sampler": "euler"}, "ancestral, remdm, entropy, confidence"),
        ({}, "1", {"do_sample": "no"}, "`do_sample`"),
        ({}, "1", {"temperature": 0.5}, "`temperature`"),
        ({}, "1", {"remask_rate": 0.1}, "`remask_rate`"),
        ({}, "1", {"sampler": "remdm", "remask_rate": 2}, "`remask_rate` must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(config, text, options, message):
    with pytest.raises(ValueError, match=message):
        pipe_of(tiny_solver(MDLM, **config))(text, **options)


@pytest.mark.parametrize(
    ("model_class", "options", "message"),
    [
        (FLM, {"num_attention_heads": 3}, "multiple of"),
        (FLM, {"task": "chess"}, "`task`"),
        (FLM, {"characters": 1234}, "`characters`"),
        (FLM, {"vocab_size": 40}, "follows from `characters`"),
        (COT, {"backbone": "grid"}, "`backbone`"),
        (COT, {"task": "maze", "characters": "01234"}, "ends a trace"),
    ],
)
def test_a_bad_config_is_refused(model_class, options, message):
    with pytest.raises(ValueError, match=message):
        tiny_solver(model_class, **options)


def test_the_saved_tokenizer_gives_one_token_to_any_character(tmp_path):
    text = "[EOS] é\n\t𝔸 .  ,"
    tiny_solver(FLM, characters="".join(sorted(set(text)))).save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    ids = tokenizer(text)["input_ids"]
    assert ids == [5 + sorted(set(text)).index(character) for character in text] + [SEP_ID]
    assert tokenizer.decode(ids, skip_special_tokens=True) == text


@pytest.mark.slow
def test_checkpoints_of_all_five_run_without_the_package(tmp_path):
    expected = {}
    for model_class in SOLVERS:
        folder = str(tmp_path / model_class.method)
        backbone = "grid" if model_class is FLM else "sequence"
        tiny_solver(model_class, task="maze", backbone=backbone).save_pretrained(folder)
        model = AutoModel.from_pretrained(folder)
        result = pipeline("latent-reasoning", model=folder, trust_remote_code=True)(MAZE_DRAWING, num_steps=2, seed=0)
        expected[folder] = [model_class.__name__, model.generate(**encode(model, MAZE), seed=0).tolist(), result]
    printed = run_without_package(
        f"""
        import json
        from transformers import AutoModel, AutoTokenizer, pipeline

        results = {{}}
        for folder in {list(expected)}:
            model = AutoModel.from_pretrained(folder, trust_remote_code=True)
            inputs = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)({MAZE!r}, return_tensors="pt")
            pipe = pipeline("latent-reasoning", model=folder, trust_remote_code=True)
            result = pipe({MAZE_DRAWING!r}, num_steps=2, seed=0)
            results[folder] = [type(model).__name__, model.generate(**inputs, seed=0).tolist(), result]
        print(json.dumps(results))
        """
    )
    assert json.loads(printed) == expected


@pytest.mark.gpu
@pytest.mark.parametrize(("model_class", "sampler"), ALL_PAIRINGS)
def test_cuda_gives_the_cpus_answers(model_class, sampler):
    model = tiny_solver(model_class, answer_length=6)
    inputs, options = encode(model, "12", "98765"), {"num_steps": 3, "sampler": sampler, "do_sample": True, "seed": 0}
    expected = model.generate(**inputs, **options)
    assert torch.equal(model.cuda().generate(**inputs.to("cuda"), **options).cpu(), expected)


@pytest.mark.gpu
@pytest.mark.skipif(not is_flash_attn_2_available(), reason="needs flash-attn")
@pytest.mark.parametrize("model_class", SOLVERS)
def test_flash_attention_gives_sdpas_logits_on_a_padded_batch(model_class):
    model = tiny_solver(model_class, answer_length=6).to("cuda", torch.bfloat16)
    inputs, labels, logits = encode(model, "12", "98765").to("cuda"), torch.randint(5, 31, (2, 6), device="cuda"), []
    for name in ("sdpa", "flash_attention_2"):
        model.set_attn_implementation(name)
        torch.manual_seed(0)
        logits.append(model(**inputs, labels=labels).logits)
    torch.testing.assert_close(*logits, atol=0.05, rtol=0.05)


@pytest.mark.parametrize("model_class", SOLVERS)
def test_many_samples_run_in_parts_and_give_the_same_answers(model_class, monkeypatch):
    model, sizes = tiny_solver(model_class, answer_length=4), []
    options = {"num_return_sequences": 4, "num_steps": 2, "seed": 0, "do_sample": True, "return_dict_in_generate": True}
    whole = model.generate(**encode(model, "1", "234"), **options)
    monkeypatch.setattr("latent_reasoning.modeling.solvers.solver.POSITIONS_AT_ONCE", 12)
    model.backbone.register_forward_pre_hook(lambda module, inputs: sizes.append(len(inputs[0])))
    torch.testing.assert_close(dict(model.generate(**encode(model, "1", "234"), **options)), dict(whole))
    assert set(sizes) == {3, 2}
