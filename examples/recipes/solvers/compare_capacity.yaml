# The FLM paper's Table 9 in small: FLM and MDLM at three depths, for a CPU.
recipe: maze5.yaml
output_dir: runs/compare_capacity
max_steps: 1000
runs:
  FLM-2: {method: flm, model: {num_hidden_layers: 2}}
  MDLM-2: {method: mdlm, model: {num_hidden_layers: 2}}
  FLM-4: {method: flm, model: {num_hidden_layers: 4}}
  MDLM-4: {method: mdlm, model: {num_hidden_layers: 4}}
  FLM-6: {method: flm, model: {num_hidden_layers: 6}}
  MDLM-6: {method: mdlm, model: {num_hidden_layers: 6}}
evaluation:
  data: [maze5]
  num_steps: [1, 4, 16]
  samplers: [euler, ancestral]
  num_timed: 0
