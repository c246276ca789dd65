"""The bundled models' answers on llama.cpp, at each quantisation, against those of the torch engine."""

import argparse

from benchmarks.engines.problems import MODELS, add_runs_argument, answer, exported, problems_of
from benchmarks.result_files import add_record_argument, report
from latent_reasoning.cli.loading import load_model
from latent_reasoning.serving.export.exports import QUANTIZATIONS

NUM_PROBLEMS, BATCH_SIZE = 200, 8
EXPORTS = [*((quantization, False) for quantization in QUANTIZATIONS), ("Q8_0", True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_runs_argument(parser)
    add_record_argument(parser)
    args = parser.parse_args()
    tables = []
    for name in MODELS:
        problems = problems_of(name, "test", args.runs, NUM_PROBLEMS)
        expected = answer(*load_model(name), problems, BATCH_SIZE)
        table = [
            (
                f"`{name}`, {len(problems)} problems",
                "Accuracy, %",
                "The torch engine's text, %",
                "Lost / won",
                "GGUF, MB",
            ),
            ("torch, float32", expected.with_interval(), "", "", ""),
        ]
        for quantization, keep_ffn_down in EXPORTS:
            model, tokenizer = exported(name, quantization, args.runs, keep_ffn_down)
            found = answer(model, tokenizer, problems, BATCH_SIZE)
            same = 100 * sum(map(str.__eq__, found.texts, expected.texts)) / len(problems)
            size = model.backbone.gguf_file.stat().st_size / 1e6
            lost, won = found.lost_and_won(expected)
            figures = f"{same:.1f}", f"{lost} / {won}", f"{size:.1f}"
            table.append(
                (f"llama.cpp, {quantization}{' `--keep_ffn_down`' * keep_ffn_down}", found.with_interval(), *figures)
            )
            print(name, *table[-1], flush=True)
        tables.append(table)
    report(tables, args.record)


if __name__ == "__main__":
    main()
