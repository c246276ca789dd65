"""The bundled models' accuracy on validation problems, against the flow steps for each thought."""

import argparse

from benchmarks.engines.problems import MODELS, add_runs_argument, answer, problems_of
from benchmarks.result_files import add_record_argument, report
from latent_reasoning.cli.loading import load_model

STEPS = (24, 12, 8, 6, 4, 3, 2, 1)
SAMPLES = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_runs_argument(parser)
    add_record_argument(parser)
    args = parser.parse_args()
    tables = []
    for name in MODELS:
        model, tokenizer = load_model(name)
        problems = sorted(problems_of(name, "validation", args.runs), key=lambda problem: len(problem.prompt))
        table = [(f"`{name}`, {len(problems)} problems: flow steps", "Accuracy, %", "Lost against 24", "Gained")]
        for steps in STEPS:
            answers = answer(model, tokenizer, problems, 27, SAMPLES, num_flow_steps=steps)
            if steps == STEPS[0]:
                full = answers
            table.append((steps, f"{answers.accuracy:.1f}", *answers.lost_and_won(full)))
            print(name, *table[-1], flush=True)
        tables.append(table)
    report(tables, args.record)


if __name__ == "__main__":
    main()
