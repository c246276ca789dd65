"""The ATF chain in Python: `python examples/train_atf.py BACKBONE DATA OUTPUT_DIR [--max_steps N]`."""

import argparse

from transformers import AutoTokenizer, pipeline

from latent_reasoning import (
    ATFForCausalLM,
    ATFSFTConfig,
    ATFSFTTrainer,
    CRVAEModel,
    CRVAETrainer,
    CRVAETrainingConfig,
    load_traces,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("backbone", help="a causal LM, such as HuggingFaceTB/SmolLM2-135M")
parser.add_argument("data", help="a Hub id or a file, such as whynlp/gsm8k-aug")
parser.add_argument("output_dir")
parser.add_argument("--max_steps", type=int, default=-1)
args = parser.parse_args()

traces = load_traces(args.data)
settings = {"learning_rate": 3e-4, "num_train_epochs": 1, "max_steps": args.max_steps}

tokenizer = AutoTokenizer.from_pretrained(args.backbone)
crvae = CRVAEModel.from_backbone(args.backbone, tokenizer, latent_dim=32, chunk_by="lines", registers_per_chunk=1)
CRVAETrainer(crvae, CRVAETrainingConfig(f"{args.output_dir}-crvae", **settings), traces).train()

tokenizer = AutoTokenizer.from_pretrained(args.backbone)
model = ATFForCausalLM.from_backbone(args.backbone, tokenizer, latent_dim=32)
trainer = ATFSFTTrainer(model, ATFSFTConfig(args.output_dir, **settings), traces, crvae=crvae)
trainer.train()
trainer.save_model()

pipe = pipeline("latent-reasoning", model=args.output_dir, trust_remote_code=True)
print(pipe(traces[0]["prompt"], max_new_tokens=16, seed=0))
