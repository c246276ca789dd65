# What each part of the bundled `sudoku_diabolical` model is worth: the same network and updates, with one part taken away.
recipe: sudoku.yaml
output_dir: runs/compare_sudoku_design
runs:
  full: {}
  no-carried-state: {model: {carry_state: false}}
  no-own-rollouts: {teacher_share: 1.0, rollout_steps: 2}  # which leaves plain self-conditioning
  no-flow-input: {model: {flow_input: false}}
  MDLM: {recipe: sudoku_mdlm.yaml}
evaluation:
  data: [runs/diabolical/test.csv]
  limit: 200
  samplers: [held, entropy]
  decodings: [greedy]
  num_steps: [16, 64, 256]
  num_timed: 0
