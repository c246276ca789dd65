# Table 9 of the FLM paper: FLM and MDLM at three sizes on each maze task. Each is tested on its own task.
output_dir: runs/table9
runs:
  Maze10-FLM-6: {recipe: maze10_6_layers.yaml}
  Maze10-MDLM-6: {recipe: maze10_6_layers.yaml, method: mdlm, num_train_epochs: 2000}
  Maze10-FLM-8: {recipe: maze10_8_layers.yaml}
  Maze10-MDLM-8: {recipe: maze10_8_layers.yaml, method: mdlm, num_train_epochs: 2000}
  Maze10-FLM-12: {recipe: maze10_12_layers.yaml}
  Maze10-MDLM-12: {recipe: maze10_12_layers.yaml, method: mdlm, num_train_epochs: 2000}
  Maze15-FLM-8: {recipe: maze15_8_layers.yaml}
  Maze15-MDLM-8: {recipe: maze15_8_layers.yaml, method: mdlm, num_train_epochs: 2000}
  Maze15-FLM-12: {recipe: maze15_12_layers.yaml}
  Maze15-MDLM-12: {recipe: maze15_12_layers.yaml, method: mdlm, num_train_epochs: 2000}
  Maze15-FLM-14: {recipe: maze15_14_layers.yaml}
  Maze15-MDLM-14: {recipe: maze15_14_layers.yaml, method: mdlm, num_train_epochs: 2000}
  Maze20-FLM-14: {recipe: maze20_14_layers.yaml}
  Maze20-MDLM-14: {recipe: maze20_14_layers.yaml, method: mdlm, num_train_epochs: 2000}
  Maze20-FLM-20: {recipe: maze20_20_layers.yaml}
  Maze20-MDLM-20: {recipe: maze20_20_layers.yaml, method: mdlm, num_train_epochs: 2000}
  Maze20-FLM-24: {recipe: maze20_24_layers.yaml}
  Maze20-MDLM-24: {recipe: maze20_24_layers.yaml, method: mdlm, num_train_epochs: 2000}
evaluation:
  num_steps: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
  samplers: [euler, ancestral]
