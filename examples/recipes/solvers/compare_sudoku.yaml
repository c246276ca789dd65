# The FLM paper's Table 2 in small: every method on easy Sudokus, and on harder ones that it was not trained on.
recipe: sudoku50.yaml
output_dir: runs/compare_sudoku
max_steps: 500
max_train_examples: 4000
max_eval_examples: 50
runs:
  FLM: {method: flm}
  MDLM: {method: mdlm}
  SEDD: {method: sedd}
  D3PM: {method: d3pm}
  CoT_muon:  # it cannot use the grid backbone; this shape has as many parameters
    method: cot
    muon: true
    model: {backbone: sequence, hidden_size: 44, num_hidden_layers: 2, max_position_embeddings: 288, rotary: true}
  CoT_muon_longer:
    method: cot
    muon: true
    max_steps: 3000
    model: {backbone: sequence, hidden_size: 44, num_hidden_layers: 2, max_position_embeddings: 288, rotary: true}
  CoT_muon_no_trace:
    method: cot
    muon: true
    model: {backbone: sequence, hidden_size: 44, num_hidden_layers: 2, rotary: true, with_trace: false}
evaluation:
  data: [sudoku50, sudoku42]
  limit: 100
  num_steps: [1, 2, 16]
  num_timed: 0
