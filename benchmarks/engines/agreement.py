"""The bundled models' answers on llama.cpp, at each quantisation, against those of the torch engine."""

import argparse

from benchmarks.engines.problems import MODELS, add_runs_argument, answer, exported, problems_of
from benchmarks.result_files import add_record_argument, report
from latent_reasoning.cli.loading import load_model
from latent_reasoning.serving.export.exports import QUANTIZATIONS

NUM_PROBLEMS, BATCH_SIZE = 200, 8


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
            (f"`{name}`, {len(problems)} problems", "Accuracy, %", "The torch engine's text, %", "GGUF, MB"),
            ("torch, float32", expected.with_interval(), "", ""),
        ]
        for quantization in QUANTIZATIONS:
            model, tokenizer = exported(name, quantization, args.runs)
            found = answer(model, tokenizer, problems, BATCH_SIZE)
            same = 100 * sum(map(str.__eq__, found.texts, expected.texts)) / len(problems)
            size = model.backbone.gguf_file.stat().st_size / 1e6
            table.append((f"llama.cpp, {quantization}", found.with_interval(), f"{same:.1f}", f"{size:.1f}"))
            print(name, *table[-1], flush=True)
        tables.append(table)
    report(tables, args.record)


if __name__ == "__main__":
    main()
