"""What each addition to the ATF paper is worth: a recipe with all of them, and then without one at a time.

python benchmarks/atf_ablations.py {codec,pretrained,sampling} FOLDER [--any_recipe_option VALUE] [--record NAME]

They need MAWPS, as word_problems.yaml says. Finished runs in FOLDER are not trained again.
"""

import argparse
from typing import NamedTuple

from result_files import ROOT, add_record_argument, report

from latent_reasoning import ATFForCausalLM, bundled, load_traces
from latent_reasoning.evaluation.diagnosis import Trial
from latent_reasoning.recipes.recipe import plan_stages, run_recipe
from latent_reasoning.recipes.recipe_files import read_recipe

RECIPE = ROOT / "examples/recipes/word_problems.yaml"


class Suite(NamedTuple):
    shared: str
    arms: list[str]
    metrics: list[str]


SUITES = {
    "codec": Suite(
        "",
        ["--crvae.keep_order false", "--crvae.chunk_by lines --crvae.chunk_size 16"],
        ["codec_from_means", "codec_from_samples", "reconstruction_loss"],
    ),
    "pretrained": Suite(
        "--max_steps 80 --lr_scheduler_kwargs.num_decay_steps 50 --head_warmup_steps 1500 --redraw_up_to 10000 "
        "--eval_strategy no --num_scored_rows 48",
        ["--start_at_tokens false", "--thought_history 0 --head_warmup_steps 0", "--redraw_up_to null"],
        ["accuracy", "answer_from_gold", "chunk_loss", "text_loss"],
    ),
}


def measure(name: str, folder: str, flags: list[str]) -> list[list[object]]:
    """Each arm's validation metrics. Outside the `codec` suite, all arms share the first one's codec."""
    suite, codec = SUITES[name], []
    table: list[list[object]] = [["Change", *(f"`{metric}`" for metric in suite.metrics)]]
    for number, arm in enumerate(["", *suite.arms]):
        words = [*suite.shared.split(), *flags, *arm.split(), *codec, "--output_dir", f"{folder}/{name}_{number}"]
        stages = plan_stages(read_recipe(RECIPE, words))
        if name == "codec":
            stage = stages[0]
            run_recipe({**stage.options, "method": "crvae"})
        else:
            stage, codec = stages[-1], codec or ["--crvae", str(stages[0].folder)]
            run_recipe(stage.options)
        metrics = stage.validation_metrics()
        table.append([f"`{arm}`" if arm else "none", *(f"{metrics[metric]:.3f}" for metric in suite.metrics)])
    return table


def measure_sampling() -> list[list[object]]:
    """The options that need no training, on the bundled model."""
    traces, table = load_traces(read_recipe(RECIPE)["eval_dataset_name"]), [["Change", "`accuracy`"]]
    for change in ({}, {"guess_temperature": 1}, {"thought_guidance": 1}):
        model = ATFForCausalLM.from_pretrained(bundled("word_problems"), dtype="float32", num_flow_steps=24, **change)
        accuracy, _ = Trial(model, model.saved_tokenizer, traces, 36, seed=0).run()
        table.append([", ".join(f"`{name}: {value}`" for name, value in change.items()) or "none", f"{accuracy:.3f}"])
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=[*SUITES, "sampling"])
    parser.add_argument("folder")
    add_record_argument(parser)
    args, extra = parser.parse_known_args()
    report([measure_sampling() if args.suite == "sampling" else measure(args.suite, args.folder, extra)], args.record)
