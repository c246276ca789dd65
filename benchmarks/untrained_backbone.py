"""Scores a language model that has only been shown three word problems, as `eval` scores a trained one."""

import argparse
import tempfile
from pathlib import Path

from result_files import add_record_argument, report
from transformers import AutoModelForCausalLM, AutoTokenizer

from latent_reasoning.evaluation.math_run import MathRun, evaluate_math

TEMPLATE = """Q: Ana has 9 figs and 4 nuts. She eats 2 figs. How many figs are left?
A: 9-2=7. The answer is 7.

Q: 18 cups go into 3 trays equally. How many are in each?
A: 18/3=6. The answer is 6.

Q: Bo buys 4 bags of 5 rolls, and bakes 3 more. How many rolls has he?
A: 4*5=20. 20+3=23. The answer is 23.

Q: {{ messages[-1].content }}
A:"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--data", nargs=2, action="append", required=True, metavar=("NAME_OR_FILE", "LIMIT"))
add_record_argument(parser)
args = parser.parse_args()
model = AutoModelForCausalLM.from_pretrained(args.model, dtype="float32")
tokenizer = AutoTokenizer.from_pretrained(args.model, chat_template=TEMPLATE)
table = [["Data", "Problems", "Right, %"]]
for data, limit in args.data:
    run = MathRun(data, limit=int(limit), batch_size=25, generation={"stop_strings": "\n", "max_new_tokens": 128})
    with tempfile.TemporaryDirectory() as folder:
        results = evaluate_math(model, tokenizer, run, Path(folder))
    table.append([Path(data).stem, str(results["problems"]), f"{100 * results['accuracy']:.1f}"])
report([table], args.record)
