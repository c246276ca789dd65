import pytest
import torch
from safetensors.torch import load_file
from torch._dynamo.utils import counters

from latent_reasoning import Puzzle, SequenceSolvingConfig, SequenceSolvingTrainer, load_examples
from latent_reasoning.recipes.recipe import run_recipe
from latent_reasoning.trainers.solvers.endless_examples import EndlessExamples
from tests.support.tiny_models import quick_args
from tests.support.tiny_solvers import COT, FLM, tiny_solver

HELD = {"held_time": 0.4, "carry_state": True, "default_num_steps": 2}


class Doubled(Puzzle):
    def is_solved(self, puzzle, answer):
        return int(answer) == 2 * int(puzzle)

    def generate(self, size, rng):
        number = rng.randrange(size)
        return str(number), str(2 * number)

    def trace(self, puzzle, answer):
        return puzzle


def test_the_rows_are_all_that_fit_the_model_and_are_not_held_out():
    rows = list(
        map(EndlessExamples("doubled60", tiny_solver(COT, task=Doubled, answer_length=3), 0, 1).__getitem__, range(900))
    )
    held_out = {int(n) for split in ("validation", "test") for n in load_examples("doubled60", Doubled, split)["input"]}
    assert len(held_out) == 10 and {int(row["input"]) for row in rows} == set(range(50)) - held_out
    assert all(row["trace"] == row["input"] + "=" and int(row["output"]) == 2 * int(row["input"]) for row in rows)


@pytest.mark.filterwarnings("ignore:The `task` .* cannot be saved")
def test_no_row_of_the_validation_data_is_drawn(tmp_path):
    table, args = load_examples("doubled60", Doubled), quick_args(SequenceSolvingConfig, tmp_path, max_steps=1)
    validation = {"one": table.select(range(20)), "other": table.select(range(20, 48))}
    trainer = SequenceSolvingTrainer(tiny_solver(FLM, task=Doubled), args, table, validation, endless="doubled60")
    assert {trainer.endless.dataset[index]["input"] for index in range(40)} == set(table["input"][48:])


@pytest.mark.parametrize(
    ("source", "config", "message"),
    [
        ("rows.csv", {"task": Doubled}, "in place of 'rows.csv'"),
        ("countdown3", {"task": Doubled}, "in place of 'countdown3'"),
        ("doubled60", {"task": Doubled, "answer_length": 1}, "did not fit the model"),
    ],
)
def test_refusals(source, config, message):
    with pytest.raises(ValueError, match=message):
        EndlessExamples(source, tiny_solver(FLM, **config), 0, 1)[0]


@pytest.mark.filterwarnings("ignore:The `task` .* cannot be saved")
def test_a_run_resumed_with_workers_ends_as_an_unbroken_one_on_puzzles_beyond_its_table(tmp_path):
    weights, table = [], load_examples("doubled90", Doubled, limit=2)
    for resume, workers in ((None, 0), (str(tmp_path / "checkpoint-3"), 1)):
        torch.manual_seed(0)
        options = {"max_steps": 7, "save_strategy": "steps", "save_steps": 3, "per_device_train_batch_size": 8}
        args = quick_args(SequenceSolvingConfig, tmp_path, dataloader_num_workers=workers, **options)
        model = tiny_solver(FLM, task=Doubled, answer_length=4, **HELD)
        trainer = SequenceSolvingTrainer(model, args, table, endless="doubled90")
        trainer.train(resume)
        weights.append(model.state_dict())
        assert len(prompts := trainer.held.pool.rows["input_ids"]) == 8 and len(prompts.unique(dim=0)) > 2
    torch.testing.assert_close(*weights, atol=0, rtol=0)


@pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]
)
@pytest.mark.parametrize(("method", "config"), [("flm", HELD), ("cot", {})])
def test_a_compiled_run_needs_one_graph(device, method, config, tmp_path):
    torch.compiler.reset()
    counters.clear()
    size = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "rotary": True}
    recipe = {"method": method, "data": "countdown2,3", "endless": True, "model": size | config, "max_steps": 12}
    recipe |= {"max_eval_examples": 4, "per_device_train_batch_size": 4, "use_cpu": device == "cpu"}
    run_recipe(recipe | {"torch_compile_backend": "eager", "output_dir": str(tmp_path)})
    assert counters["stats"]["unique_graphs"] == 1
    assert "backbone.head.weight" in load_file(tmp_path / "model.safetensors")
    assert '"rows": "endless"' in (tmp_path / "README.md").read_text(encoding="utf-8")
