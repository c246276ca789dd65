"""Runs llama.cpp's converter: `python run_converter.py LLAMA_CPP_DIR ARGUMENT...`.

The converter refuses a tokenizer that llama.cpp cannot imitate, such as one built from the data. Prompts are tokenized
by Transformers, so such a GGUF gets no vocabulary.
"""

import importlib
import runpy
import sys
from typing import Any


def main() -> None:
    sys.path[0] = folder = sys.argv.pop(1)
    converter = runpy.run_path(f"{folder}/convert_hf_to_gguf.py")
    text_model = importlib.import_module("conversion.base").TextModel
    add_vocabulary = text_model._set_vocab_gpt2

    def add_any_vocabulary(model: Any) -> None:
        try:
            add_vocabulary(model)
        except NotImplementedError:
            model._set_vocab_none()
            model.gguf_writer.add_vocab_size(model.hparams["vocab_size"])

    text_model._set_vocab_gpt2 = add_any_vocabulary
    converter["main"]()


if __name__ == "__main__":
    main()
