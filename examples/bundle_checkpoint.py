"""Copies a trained model into the package, without its code: `python examples/bundle_checkpoint.py FOLDER NAME`."""

import argparse
import json
import re
import shutil

import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from latent_reasoning import save_adapter
from latent_reasoning.checkpoints import FOLDER


def examples_on(card):
    return [example["text"] for example in ModelCard.load(card).data.get("widget", [])] if card.exists() else []


def stored_as(model, dtype):
    return None if dtype == model.dtype else {name: weight.to(dtype) for name, weight in model.state_dict().items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("name")
    parser.add_argument("--adapter_on", metavar="HUB_ID", help="keep only the difference from this backbone")
    parser.add_argument("--max_rank", type=int, help="of that difference, in each layer")
    parser.add_argument("--float8", action="store_true", help="store that difference in 8 bits")
    parser.add_argument("--dtype", choices=["float32", "float16"], default="float32", help="of the stored weights")
    parser.add_argument("--num_flow_steps", type=int, help="a new default, chosen on validation problems")
    parser.add_argument(
        "--example", action="append", help="an input for the card; by default, those of the card replaced"
    )
    args = parser.parse_args()
    if not re.fullmatch(r"\w+", args.name):
        parser.error("NAME must be one word: the folder of that name is replaced")
    model = AutoModel.from_pretrained(args.folder)
    if args.num_flow_steps is not None:
        model.config.num_flow_steps = model.config.thinking_options(num_flow_steps=args.num_flow_steps).num_flow_steps
    target = FOLDER / args.name
    examples = args.example or examples_on(target / "README.md")
    shutil.rmtree(target, ignore_errors=True)
    dtype = getattr(torch, args.dtype)
    if args.adapter_on:
        save_adapter(model, target, args.adapter_on, dtype=dtype, max_rank=args.max_rank, float8=args.float8)
    else:
        model.save_pretrained(target, state_dict=stored_as(model, dtype))  # they load as the config says
    for file in target.glob("crvae/*.safetensors"):
        save_file({name: weight.to(dtype) for name, weight in load_file(file).items()}, file, {"format": "pt"})
    for file in list(target.rglob("*.py")):
        file.unlink()
    for file in target.rglob("config.json"):
        config = {k: v for k, v in json.loads(file.read_text()).items() if k not in ("auto_map", "custom_pipelines")}
        file.write_text(json.dumps(config, indent=2) + "\n")
    for file in target.rglob("README.md"):
        subfolder = "" if file.parent == target else f' + "/{file.parent.name}"'
        card = file.read_text(encoding="utf-8")
        if examples and not examples_on(file):
            widget = "".join(f"- text: {json.dumps(text)}\n" for text in examples)
            card = card.replace("\n---\n", f"\nwidget:\n{widget}---\n", 1)
            card = card.replace('input("Input: ")', json.dumps(examples[0]))
        card = re.sub(r"(?m)^model_id = .*$", f'model_id = latent_reasoning.bundled("{args.name}"){subfolder}', card)
        card = re.sub(r"(?m)^# .*$", f"# {file.parent.name}", card, count=1)
        file.write_text(card.replace("```python\n", "```python\nimport latent_reasoning\n"), encoding="utf-8")


if __name__ == "__main__":
    main()
