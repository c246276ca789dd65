"""`latent-reasoning export`."""

import argparse
import shlex
from pathlib import Path

from latent_reasoning.cli.loading import add_model_argument, load_model
from latent_reasoning.modeling.thoughts.thought_model import is_thought_model
from latent_reasoning.serving.engines.served_name import served_name
from latent_reasoning.serving.export.exports import QUANTIZATIONS, export_gguf, export_vllm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser, help="a thought model or a text model: a folder, a Hub id or a bundled name")
    parser.add_argument("--format", choices=("gguf", "vllm"), required=True, help="for llama.cpp, or for vLLM")
    parser.add_argument("--output_dir", type=Path, required=True, help="a new folder")
    parser.add_argument("--quantization", choices=QUANTIZATIONS, help="of a GGUF; by default f16")
    parser.add_argument("--keep_ffn_down", action="store_true", help="leave each MLP's last matrix unquantised")
    parser.add_argument("--llama_cpp_dir", type=Path, help="llama.cpp's source; by default pip fetches its converter")


def run(args: argparse.Namespace, extra: list[str]) -> int:
    if extra:
        raise ValueError(f"`{extra[0]}` is not an option of this command.")
    if args.format != "gguf" and (args.quantization or args.keep_ffn_down or args.llama_cpp_dir):
        raise ValueError("`--quantization`, `--keep_ffn_down` and `--llama_cpp_dir` apply to `--format gguf`.")
    model, tokenizer = load_model(args.model, args.trust_remote_code, exact=True)
    if args.format == "gguf":
        export_gguf(
            model, tokenizer, args.output_dir, args.quantization or "f16", args.llama_cpp_dir, args.keep_ffn_down
        )
        print(f"{args.output_dir} now runs on llama.cpp: give it as MODEL to `run`, `eval` or `serve`.")
    else:
        served = export_vllm(model, tokenizer, args.output_dir)
        name = served_name(model.backbone if is_thought_model(model) else model)
        flags = f"--enable-prompt-embeds --served-model-name {name}"
        print(f"Start its server with: vllm serve {shlex.quote(str(served))} {flags}")
    return 0
