title: Sudoku, with transfer (Table 2)
section: Solvers
method: Each model gets 500 updates of 16 from 4,000 generated puzzles with 50 clues, with one seed, and is tested on 100
  more and on 100 with 42 clues. These puzzles are far easier than Sudoku-Extreme, and the models are barely trained. Each
  cell reads 50 clues / 42 clues, in percent. The intervals are up to ±10 points. CoT cannot use the grid network. It alone
  has Muon and rotary positions, and was measured with version 0.2.0.
commands: [latent-reasoning compare examples/recipes/solvers/compare_sudoku.yaml]
version: 0.1.0
hardware: one core of an AMD EPYC (AVX2, fp32), while other work used the machine
tables:
- - [Model, Sampler, Decoding, N = 1, N = 2, N = 16]
  - [FLM, euler, greedy, 20 / 0, 32 / 0, 64 / 19]
  - [FLM, euler, sampled, 6 / 1, 23 / 0, 61 / 20]
  - [MDLM, ancestral, greedy, 21 / 1, 41 / 6, 68 / 20]
  - [MDLM, ancestral, sampled, 16 / 0, 34 / 2, 63 / 7]
  - [MDLM, remdm, greedy, 21 / 1, 41 / 6, 69 / 21]
  - [MDLM, remdm, sampled, 16 / 0, 34 / 2, 64 / 8]
  - [MDLM, entropy, greedy, 21 / 1, 25 / 1, 96 / 87]
  - [MDLM, entropy, sampled, 15 / 0, 19 / 0, 90 / 79]
  - [MDLM, confidence, greedy, 25 / 1, 66 / 20, 93 / 55]
  - [MDLM, confidence, sampled, 22 / 0, 57 / 11, 89 / 53]
  - [SEDD, ancestral, greedy, 39 / 5, 58 / 8, 84 / 41]
  - [SEDD, ancestral, sampled, 26 / 0, 36 / 3, 63 / 12]
  - [SEDD, entropy, greedy, 29 / 1, 30 / 1, 99 / 90]
  - [SEDD, entropy, sampled, 22 / 0, 12 / 0, 75 / 67]
  - [SEDD, confidence, greedy, 29 / 1, 67 / 29, 98 / 64]
  - [SEDD, confidence, sampled, 17 / 0, 48 / 17, 91 / 63]
  - [D3PM, ancestral, greedy, 18 / 0, 43 / 5, 66 / 20]
  - [D3PM, ancestral, sampled, 11 / 0, 24 / 2, 64 / 7]
- - [CoT, Greedy, Sampled]
  - [With its trace, 1 / 0, 0 / 0]
  - [Without a trace, 5 / 0, 3 / 0]
  - ['With its trace, and six times the updates', 20 / 1, 10 / 1]
findings: At this size FLM has no few-step lead. At 16 steps the entropy and confidence samplers are ahead, as in the paper.
  CoT is far behind even with six times the updates, but has no network that knows rows, columns and boxes.
