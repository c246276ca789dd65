"""`python amx_trial.py FILE.gguf` runs two tokens on llama.cpp, in a process of its own.

llama.cpp's AMX kernels for quantised weights crash at their first batch if GCC 12.2 built them: it drops the stores
that describe the tiles. Nothing but trying tells such a build from a good one.
"""

import sys
from contextlib import suppress
from pathlib import Path


def main() -> None:
    import llama_cpp as api

    with suppress(ImportError):  # Windows
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    api.llama_backend_init()
    weights = api.llama_model_load_from_file(bytes(Path(sys.argv[1])), api.llama_model_default_params())
    options = api.llama_context_default_params()
    options.n_ctx = options.n_batch = 256
    options.n_threads_batch = 1
    if weights and (context := api.llama_init_from_model(weights, options)):  # the caller reports these failures
        tokens = (api.llama_token * 2)()
        api.llama_decode(context, api.llama_batch_get_one(tokens, len(tokens)))


if __name__ == "__main__":
    main()
