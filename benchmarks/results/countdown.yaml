title: Countdown
section: Solvers
method: 'The bundled `countdown` has 665,280 parameters on the sequence backbone, and one training seed. It had 22,000 updates
  of 128 on generated puzzles with three and four numbers, then 12,000 with three to five: 2¼ hours of one core. No generated
  puzzle has any of the 26 targets of the test sets of Ye et al. (2025), which have 1,000 puzzles each. The network reads
  a puzzle''s numbers in falling order, with four digits each. The budget is 32 evaluations, and the checker is strict.


  The second table has `own_puzzle.yaml` beside the paper''s methods, on three numbers, with greedy decoding. Each has the
  same network of about 0.5M parameters and 2,500 updates of 128; CoT has 40, for equal FLOPs. All share the optimiser''s
  settings, which were chosen for the held model.'
commands: [latent-reasoning train examples/recipes/solvers/countdown4.yaml, latent-reasoning train examples/recipes/solvers/countdown.yaml,
  latent-reasoning eval countdown --data cd3_test.jsonl cd4_test.jsonl cd5_test.jsonl --num_steps 32 --batch_size 250 --num_timed
    0, 'latent-reasoning compare examples/recipes/solvers/compare_countdown.yaml  # with the test file in runs/']
version: 0.2.0
hardware: one core of an AMD EPYC (AVX2, float32), while other work used the machine
tables:
- - ['Solved, %', 3 numbers, 4 numbers, 5 numbers]
  - ['`countdown`', 86.7 (84.5–88.7), 34.4 (31.5–37.4), 2.7 (1.9–3.9)]
  - ['The same, stopping on the checker', 88.7 (86.6–90.5), 35.3 (32.4–38.3), 4.7 (3.6–6.2)]
  - ['MGDM, 6M parameters, quoted', '98.1', '52.0', '27.0']
- - ['Solved, %', N = 1, N = 16]
  - [Held, 63.8 (60.8–66.7), 66.9 (63.9–69.7)]
  - ['Held, stopping on the checker', 63.8 (60.8–66.7), 72.2 (69.3–74.9)]
  - [FLM, 54.5 (51.4–57.6), 55.4 (52.3–58.5)]
  - ['MDLM, entropy order', 13.5 (11.5–15.8), 32.4 (29.6–35.4)]
  - ['CoT, in 30 evaluations whatever N', '', 74.3 (71.5–76.9)]
findings: 'The targets, 98%, 55% and 28%, are missed. The network has learnt sums and differences of up to four numbers. Of
  puzzles that need a product or a quotient it solves about half with three numbers, and almost none with more, where they
  are the majority. Its failures end in wrong arithmetic. Training ended while validation still rose: after 4,000, 10,000,
  16,000 and 22,000 updates it solved 43, 54, 61 and 64%. With five numbers added, it went from 42.5% after 2,000 more to
  49.7%. At equal training, the held recipe is ahead of the paper''s FLM and MDLM, and behind CoT.'
