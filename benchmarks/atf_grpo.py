"""Compares ways to spend the same CPU time on an under-trained ATF model: `python benchmarks/atf_grpo.py FOLDER`.

Each arm follows its recipe, with the learning rate falling linearly over the time. Its guidance is then chosen on
validation problems. Running it again continues with the runs that are missing; `--name value` overrides a recipe.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import fmean

from result_files import add_record_argument, report
from transformers import TrainerCallback

from latent_reasoning import ATFSFTConfig, ATFSFTTrainer, bundled, load_traces
from latent_reasoning.cli.loading import load_model
from latent_reasoning.evaluation.math_run import MathRun, evaluate_math
from latent_reasoning.recipes.recipe import claim_output_dir, plan_stages, prepare_trainer
from latent_reasoning.recipes.recipe_files import parse_flags, read_recipe

RECIPES = Path(__file__).parents[1] / "examples/recipes"
START = "arithmetic_undertrained"
GUIDANCES = (1.0, 1.5, 2.0, 2.5, 3.0)
ARMS = {
    "start": None,
    "answer_only": {"latent_loss_weight": 0},
    "latent_only": {"text_loss_weight": 0},
    "joint": {},
    "more_sft": {},
}
BY_THE_CLOCK = {"max_steps": 10**9, "lr_scheduler_type": "constant", "save_strategy": "no", "disable_tqdm": True}


class Clock(TrainerCallback):
    """Sets the learning rate by the process's CPU time, and stops when that is up."""

    def __init__(self, seconds):
        self.seconds = seconds

    def on_train_begin(self, args, state, control, **kwargs):
        self.start = time.process_time()

    def on_step_begin(self, args, state, control, optimizer, **kwargs):
        left = max(0, 1 - (time.process_time() - self.start) / self.seconds)
        for group in optimizer.param_groups:
            group["lr"] = args.learning_rate * min(left, (state.global_step + 1) / max(args.warmup_steps, 1))
        control.should_training_stop = left == 0


def build_trainer(arm, options):
    if arm != "more_sft":
        [stage] = plan_stages({**read_recipe(RECIPES / "atf_arithmetic_grpo.yaml"), **ARMS[arm], **options})
        return prepare_trainer(stage)
    recipe = read_recipe(RECIPES / "atf_arithmetic.yaml")
    settings = {name: value for name, value in recipe.items() if name in ATFSFTConfig.__dataclass_fields__}
    rows = load_traces("arithmetic", max_rows=recipe["max_rows"])
    return ATFSFTTrainer(bundled(START), ATFSFTConfig(**{**settings, **options}), rows)


def measure(name, folder, split):
    """With greedy text, so that whatever varies comes from the thoughts."""
    model, tokenizer = load_model(name)

    def run(guidance, split, samples):
        options = {"num_samples": samples, "batch_size": 512 // samples, "generation": {"thought_guidance": guidance}}
        records = folder / f"{split}-{guidance}-{samples}"
        return evaluate_math(model, tokenizer, MathRun("arithmetic", split, limit=500, **options), records)

    best = max(GUIDANCES, key=lambda guidance: run(guidance, "validation", 1)["accuracy"])
    results = run(best, split, 16)
    return {"guidance": best, "pass@1": 100 * results["accuracy"], "pass@16": 100 * results["pass_at_k"]["16"]}


def run_arm(arm, seed, args, overrides):
    folder = args.folder / (arm if arm == "start" else f"{arm}-{seed}")
    if arm == "start":
        return {**measure(START, folder, args.split), "steps": 0}
    options = {**BY_THE_CLOCK, "output_dir": str(folder), "seed": seed, **overrides}
    claim_output_dir({**options, "minutes": args.minutes})
    if not (folder / "trainer_state.json").exists():
        trainer = build_trainer(arm, options)
        trainer.add_callback(Clock(60 * args.minutes))
        trainer.train()
        trainer.save_model()
        trainer.save_state()
    steps = json.loads((folder / "trainer_state.json").read_text())["global_step"]
    return {**measure(str(folder), folder / "eval", args.split), "steps": steps}


def spread(values):
    return f"{fmean(values):.1f} ({min(values):.1f}–{max(values):.1f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--split", default="test")
    add_record_argument(parser)
    args, extra = parser.parse_known_args()
    results = {arm: [run_arm(arm, seed, args, parse_flags(extra)) for seed in args.seeds] for arm in args.arms}
    table = [["Arm", "Updates", "Guidance", "pass@1", "pass@16"]]
    for arm, runs in results.items():
        steps, guidances = round(fmean(run["steps"] for run in runs)), ", ".join(str(run["guidance"]) for run in runs)
        scores = (spread([run[name] for run in runs]) for name in ("pass@1", "pass@16"))
        table.append([arm, steps, guidances, *scores])
    report([table], args.record)


if __name__ == "__main__":
    main()
