title: Latency (Table 10)
section: Solvers
method: Milliseconds for one maze, as the mean of four.
commands: ['latent-reasoning eval runs/compare_maze5/MDLM --data maze5 --limit 4 --num_steps 1 64 --decodings greedy  # each
    model']
version: 0.1.0
hardware: one core of an AMD EPYC (AVX2, fp32), while other work used the machine
tables:
- - [Model, Sampler, N = 1, N = 64]
  - [FLM, euler, '5', '250']
  - [MDLM, ancestral, '12', '295']
  - [MDLM, remdm, '12', '267']
  - [MDLM, entropy, '9', '278']
  - [MDLM, confidence, '9', '556']
  - [SEDD, ancestral, '10', '261']
  - [SEDD, entropy, '10', '274']
  - [SEDD, confidence, '10', '508']
  - [D3PM, ancestral, '8', '278']
  - ['CoT, without rotary positions', autoregressive, 184 (no N), '']
