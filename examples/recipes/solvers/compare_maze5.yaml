# The FLM paper's Table 1 in small: every method at the same size, data and number of updates, for a CPU.
recipe: maze5.yaml
output_dir: runs/compare_maze5
runs:
  FLM: {method: flm}
  MDLM: {method: mdlm}
  SEDD: {method: sedd, learning_rate: 1e-2}  # the best of three rates on the validation split
  D3PM: {method: d3pm}
  CoT_muon:  # it cannot use the grid backbone; this shape has as many parameters
    method: cot
    muon: true
    model: {backbone: sequence, hidden_size: 64, num_hidden_layers: 3, rotary: true}
  CoT_muon_no_trace:
    method: cot
    muon: true
    model: {backbone: sequence, hidden_size: 64, num_hidden_layers: 3, rotary: true, with_trace: false}
evaluation:
  data: [maze5]
  num_steps: [1, 2, 4, 8, 16, 32, 64]
  num_timed: 0
