title: The dry run's formula against a real run's memory
section: Memory and FLOPs
method: Two float32 steps of a CR-VAE on a Llama built from scratch, on the CPU. The real figure is the most by which the
  process's resident memory grows while it builds the model and trains, with glibc set to return freed blocks at once. The
  first size is mostly activations, and the second mostly weights and optimiser state.
commands: [python benchmarks/dry_run_accuracy.py --record dry_run_accuracy]
version: 0.2.0
hardware: 1 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - [Width, Layers, Batch, 'Estimate, MB', 'Real, MB', Error]
  - ['128', '4', '16', '195', '202', -3%]
  - ['768', '3', '1', '463', '512', -10%]
findings: On an H100, for `atf_gsm8k_qwen3.yaml` on a backbone with random weights, `--dry_run --num_gpus 1` gave 32.0 GB where
  eight real steps peaked at 24.8 GB.
