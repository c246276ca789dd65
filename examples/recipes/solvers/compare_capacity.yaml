# The FLM paper's Table 9 in small: FLM and MDLM at three depths, for a CPU.
recipe: maze5.yaml
output_dir: runs/compare_capacity
max_steps: 700
max_eval_examples: 100
runs:
  FLM-1: {method: flm, model: {num_hidden_layers: 1}}
  MDLM-1: {method: mdlm, model: {num_hidden_layers: 1}}
  FLM-2: {method: flm, model: {num_hidden_layers: 2}}
  MDLM-2: {method: mdlm, model: {num_hidden_layers: 2}}
  FLM-4: {method: flm, model: {num_hidden_layers: 4}}
  MDLM-4: {method: mdlm, model: {num_hidden_layers: 4}}
evaluation:
  data: [maze5]
  limit: 300
  num_steps: [1, 4, 16]
  samplers: [euler, ancestral]
  num_timed: 0
