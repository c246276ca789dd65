"""Copies a trained model into the package, without its code: `python examples/bundle_checkpoint.py FOLDER NAME`."""

import argparse
import json
import re
import shutil

import torch
from huggingface_hub import ModelCard
from transformers import AutoModel

from latent_reasoning import load_examples, save_adapter
from latent_reasoning.checkpoints import FOLDER


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("name")
    parser.add_argument("--adapter_on", metavar="HUB_ID", help="keep only the difference from this backbone")
    parser.add_argument("--adapter_dtype", choices=["float32", "float16"], default="float32")
    parser.add_argument("--num_flow_steps", type=int, help="a new default, chosen on validation problems")
    parser.add_argument("--examples", metavar="GENERATOR", help="a solver's card shows these, and not its own data")
    args = parser.parse_args()
    if not re.fullmatch(r"\w+", args.name):
        parser.error("NAME must be one word: the folder of that name is replaced")
    model = AutoModel.from_pretrained(args.folder)
    if args.num_flow_steps is not None:
        model.config.num_flow_steps = model.config.thinking_options(num_flow_steps=args.num_flow_steps).num_flow_steps
    target = FOLDER / args.name
    shutil.rmtree(target, ignore_errors=True)
    if args.adapter_on:
        save_adapter(model, target, args.adapter_on, dtype=getattr(torch, args.adapter_dtype))
    else:
        model.save_pretrained(target)
    for file in list(target.rglob("*.py")):
        file.unlink()
    for file in target.rglob("config.json"):
        config = {k: v for k, v in json.loads(file.read_text()).items() if k not in ("auto_map", "custom_pipelines")}
        file.write_text(json.dumps(config, indent=2) + "\n")
    for file in target.rglob("README.md"):
        subfolder = "" if file.parent == target else f' + "/{file.parent.name}"'
        card = file.read_text(encoding="utf-8")
        if args.examples:
            shown = [example["text"] for example in ModelCard(card).data["widget"]]
            for old, new in zip(shown, load_examples(args.examples, split="validation", limit=len(shown)), strict=True):
                card = card.replace(old, new["input"])
        card = re.sub(r"(?m)^model_id = .*$", f'model_id = latent_reasoning.bundled("{args.name}"){subfolder}', card)
        card = re.sub(r"(?m)^# .*$", f"# {file.parent.name}", card, count=1)
        file.write_text(card.replace("```python\n", "```python\nimport latent_reasoning\n"), encoding="utf-8")


if __name__ == "__main__":
    main()
