import json

import pytest
import torch
from datasets import Dataset
from huggingface_hub import ModelCard
from transformers import AutoModel, TrainerCallback

from latent_reasoning import LatentReasoningPipeline, SequenceSolvingConfig, SequenceSolvingTrainer, generate_mazes
from latent_reasoning.recipes.recipe import run_recipe
from latent_reasoning.trainers.solvers.solver_batches import SolverCollator, prepare_examples
from tests.support.tiny_solvers import COT, FLM, MAZE, MDLM, SOLVED_MAZE, SOLVERS, tiny_solver
from tests.support.two_processes import run_on_two_processes

PAIRS = {"a": "1", "bb": "203", "cab": "", "ba": "31"}
TABLE = Dataset.from_dict({"input": list(PAIRS) * 8, "output": list(PAIRS.values()) * 8})


def make_trainer(model, folder, data=TABLE, eval_data=None, callbacks=None, **options):
    defaults = {"max_steps": 4, "warmup_steps": 0, "learning_rate": 1e-2, "disable_tqdm": True, "bf16": False}
    args = SequenceSolvingConfig(output_dir=str(folder), **{**defaults, **options})
    return SequenceSolvingTrainer(model, args, data, eval_data, callbacks=callbacks)


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach().cpu().clone()


class RecordWeights(TrainerCallback):
    def __init__(self):
        self.trained, self.evaluated = [], []

    def on_step_end(self, args, state, control, model, **kwargs):
        self.trained.append(weights(model))

    def on_prediction_step(self, args, state, control, model, **kwargs):
        self.evaluated.append(weights(model))


@pytest.mark.parametrize("model_class", SOLVERS)
def test_each_solver_learns_answers_of_varying_length(model_class, tmp_path):
    model = tiny_solver(model_class, hidden_size=32, dropout=0.0, default_num_steps=2, default_do_sample=False)
    trainer = make_trainer(model, tmp_path, max_steps=150, per_device_train_batch_size=32, save_strategy="no")
    trainer.train()
    results = LatentReasoningPipeline(model, model.saved_tokenizer)(list(PAIRS), batch_size=4, seed=0)
    assert [result["answer"] for result in results] == list(PAIRS.values())
    one_wrong = Dataset.from_dict({"input": list(PAIRS), "output": ["1", "20", "", "31"]})
    assert trainer.evaluate(one_wrong)["eval_exact_match"] == 0.75


def test_the_defaults_are_table_6(tmp_path):
    trainer = SequenceSolvingTrainer(tiny_solver(FLM), SequenceSolvingConfig(output_dir=str(tmp_path)), TABLE)
    trainer.create_optimizer_and_scheduler(1125)
    group, schedule = trainer.optimizer.param_groups[0], trainer.lr_scheduler.lr_lambdas[0]
    assert (group["betas"], group["weight_decay"], trainer.args.max_grad_norm) == ((0.9, 0.95), 0.01, 1.0)
    rates = [group["initial_lr"] * schedule(step) for step in (25, 125, 625, 1125)]
    assert rates == pytest.approx([0.8e-4, 4e-4, 2.02e-4, 4e-6])
    assert trainer.args.ema_decay == 0.9999


def test_the_average_is_what_is_evaluated_saved_and_left_in_the_model(tmp_path):
    model, record = tiny_solver(FLM), RecordWeights()
    averages = [weights(model)]
    options = {"eval_strategy": "steps", "eval_steps": 2, "save_steps": 2, "ema_decay": 0.3}
    make_trainer(model, tmp_path, eval_data=TABLE.take(4), callbacks=[record], **options).train()
    for decay, trained in zip([2 / 11, 3 / 12, 0.3, 0.3], record.trained, strict=True):
        averages.append(decay * averages[-1] + (1 - decay) * trained)
    assert not torch.allclose(averages[4], record.trained[-1])
    torch.testing.assert_close(record.evaluated, [averages[2], averages[4]])
    torch.testing.assert_close(weights(AutoModel.from_pretrained(tmp_path / "checkpoint-2")), averages[2])
    torch.testing.assert_close(weights(model), averages[4])


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    unbroken, resumed = tiny_solver(MDLM), tiny_solver(MDLM)
    options = {"max_steps": 7, "save_steps": 3, "use_cpu": True}
    make_trainer(unbroken, tmp_path / "a", **options).train()
    make_trainer(resumed, tmp_path / "b", **options).train(resume_from_checkpoint=str(tmp_path / "a" / "checkpoint-3"))
    assert torch.equal(weights(resumed), weights(unbroken))


def test_the_best_checkpoint_is_not_replaced_by_the_last_average(tmp_path):
    model = tiny_solver(COT)
    options = {"eval_strategy": "steps", "eval_steps": 2, "save_steps": 2, "load_best_model_at_end": True}
    make_trainer(
        model, tmp_path, eval_data=TABLE, metric_for_best_model="loss", greater_is_better=True, **options
    ).train()
    assert torch.equal(weights(model), weights(AutoModel.from_pretrained(tmp_path / "checkpoint-2")))


def test_cot_is_trained_on_the_papers_sequence():
    model = tiny_solver(COT, task="maze")
    batch = SolverCollator(model.config)(list(prepare_examples(Dataset.from_dict({"input": [MAZE]}), model, "")))
    sequence = torch.cat([batch["input_ids"][0], batch["labels"][0]])
    assert model.saved_tokenizer.decode(sequence) == f"{MAZE}[SEP]68586677={SOLVED_MAZE}[EOS]"


def test_a_saved_model_has_a_card_and_trains_on_from_its_path(tmp_path):
    mazes, model = generate_mazes(4, 8, 0, 0)["train"], tiny_solver(FLM, task="maze", backbone="grid")
    make_trainer(model, tmp_path, mazes).save_model()
    card = ModelCard.load(tmp_path / "README.md")
    assert "mazes of 4×4 cells" in card.text
    assert not any(maze in card.content for maze in mazes["input"])
    trainer = make_trainer(str(tmp_path), tmp_path / "more", mazes, activation_checkpointing=True)
    assert torch.equal(weights(trainer.model), weights(model))
    trainer.train()
    assert not torch.equal(weights(trainer.model), weights(model))


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ({"characters": "ab0123"}, {}, "train data, row 3: The input has 'c' at position 1"),
        ({"answer_length": 3}, {}, "row 2: The output has 3 characters, and the model writes 2"),
        ({"max_position_embeddings": 7}, {}, "row 3: .* room for 7"),
        ({"default_sampler": "remdm"}, {}, "`sampler`"),
        ({}, {"max_length": 8}, "`max_length` is not supported"),
        ({}, {"ema_decay": 2}, "`ema_decay`"),
    ],
)
def test_what_cannot_work_is_refused_before_training(config, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        make_trainer(tiny_solver(FLM, **config), tmp_path, **options)


def own_recipe(folder):
    (folder / "own.csv").write_text(
        "input,output\n" + "".join(f"{n % 20}é,{'x' * (1 + n % 20 % 3)}\n" for n in range(60)), encoding="utf-8"
    )
    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    return {
        "method": "sedd",
        "data": str(folder / "own.csv"),
        "output_dir": str(folder / "out"),
        "max_steps": 2,
        "model": size,
    }


def test_a_recipe_fits_the_model_to_a_table_and_holds_out_whole_inputs(tmp_path):
    run_recipe(own_recipe(tmp_path))
    config = AutoModel.from_pretrained(tmp_path / "out").config
    assert (config.characters, config.answer_length, config.max_position_embeddings) == ("0123456789xé", 4, 8)
    card = (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    assert '"rows": 54' in card  # two of the twenty inputs, with all three of their rows
    assert "validation_exact_match" in card


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "flow"}, "flm, mdlm"),
        ({"model": {"hiden_size": 8}}, "Did you mean `hidden_size`"),
        ({"task": "go"}, "`task`"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(change, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        run_recipe({**own_recipe(tmp_path), **change})


@pytest.mark.slow
def test_a_recipe_trains_and_evaluates_on_two_processes(tmp_path):
    recipe = {**own_recipe(tmp_path), "max_steps": 4, "per_device_train_batch_size": 9, "use_cpu": True}
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    run_on_two_processes("latent_reasoning", "train", tmp_path / "recipe.yaml")
    state = json.loads((tmp_path / "out" / "trainer_state.json").read_text())
    assert state["epoch"] == pytest.approx(4 / 3)  # 54 rows make three steps of 2 × 9
    assert "eval_exact_match" in state["log_history"][-1]


@pytest.mark.gpu
@pytest.mark.parametrize("model_class", SOLVERS)
def test_training_and_resuming_on_cuda_in_bf16(model_class, tmp_path):
    model, options = tiny_solver(model_class), {"bf16": True, "max_steps": 40, "save_steps": 20}
    make_trainer(tiny_solver(model_class), tmp_path, **options).train()
    trainer = make_trainer(model, tmp_path, eval_data=TABLE, **options)
    before = trainer.evaluate()["eval_loss"]
    trainer.train(resume_from_checkpoint=str(tmp_path / "checkpoint-20"))
    assert model.device.type == "cuda"
    assert trainer.evaluate()["eval_loss"] < before
