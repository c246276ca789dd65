title: The hardware and FLOPs of the paper-size recipes
section: Memory and FLOPs
method: 'The dry run''s formula on stand-ins: a config of each backbone''s sizes, and rows of the lengths that the script
  states. None has run on a GPU. A recipe fits if its tensors take at most four fifths of a device. Where only the longest
  row is given, and for GRPO, Coconut and CoLaR, the figures are upper bounds.'
commands: [python benchmarks/paper_hardware.py --record paper_hardware]
version: 0.2.0
hardware: 1 thread(s) of AMD EPYC, with torch 2.13.0+cpu
tables:
- - [Recipe, Hardware, Stage, Rows, FLOPs, GB a GPU, Fits]
  - [atf_paper/llama3.1_8b, 8 GPUs of 80 GB with fsdp2.yaml, crvae, '585,000', '1.0e+20', '53.9', 'yes']
  - [atf_paper/llama3.1_8b, 8 GPUs of 80 GB with fsdp2.yaml, atf, '585,000', '7.3e+19', '56.2', 'yes']
  - [atf_paper/llama3.1_8b_grpo, 8 GPUs of 80 GB, atf_grpo, '585,000', '3.2e+19', '49.1', 'yes']
  - [atf_paper/llama3.2_1b, 1 GPU of 80 GB, crvae, '385,000', '2.8e+17', '44.4', 'yes']
  - [atf_paper/llama3.2_1b, 1 GPU of 80 GB, atf, '385,000', '1.5e+17', '54.2', 'yes']
  - [atf_paper/qwen3_1.7b, 8 GPUs of 80 GB, crvae, '1,000,000', '7.7e+19', '29.7', 'yes']
  - [atf_paper/qwen3_1.7b, 8 GPUs of 80 GB, atf, '1,000,000', '4.1e+19', '44.8', 'yes']
  - [atf_paper/qwen3_1.7b_grpo, 8 GPUs of 80 GB, atf_grpo, '40,000', '3.2e+19', '45.7', 'yes']
  - [atf_paper/qwen3_4b, 8 GPUs of 80 GB with fsdp2.yaml, crvae, '1,000,000', '1.7e+20', '23.9', 'yes']
  - [atf_paper/qwen3_4b, 8 GPUs of 80 GB with fsdp2.yaml, atf, '1,000,000', '9.2e+19', '31.8', 'yes']
  - [atf_paper/qwen3_4b_grpo, 8 GPUs of 80 GB with fsdp2.yaml, atf_grpo, '40,000', '7.3e+19', '45.0', 'yes']
  - [baselines/coconut_gpt2, 1 GPU of 80 GB, coconut, '385,000', '4.1e+17', '11.3', 'yes']
  - [baselines/coconut_llama3.2_1b, 1 GPU of 80 GB, coconut, '385,000', '2.9e+18', '38.0', 'yes']
  - [baselines/coconut_prosqa, 1 GPU of 80 GB, coconut, '18,000', '2.4e+17', '23.9', 'yes']
  - [baselines/codi_gpt2, 1 GPU of 80 GB, codi, '385,000', '8.0e+17', '26.3', 'yes']
  - [baselines/codi_llama3.2_1b, 1 GPU of 80 GB, codi, '385,000', '2.2e+18', '51.3', 'yes']
  - [baselines/colar_gpt2, 1 GPU of 80 GB, colar, '385,000', '6.2e+17', '15.1', 'yes']
  - [baselines/colar_llama3.2_1b, 1 GPU of 80 GB, colar, '385,000', '6.7e+18', '54.4', 'yes']
  - [baselines/icot_gpt2, 1 GPU of 80 GB, coconut, '385,000', '4.1e+17', '9.8', 'yes']
  - [baselines/text_cot_gpt2, 1 GPU of 80 GB, text_cot, '385,000', '4.7e+17', '10.0', 'yes']
  - [baselines/text_cot_llama3.2_1b, 1 GPU of 80 GB, text_cot, '385,000', '4.0e+17', '34.0', 'yes']
  - [flm_paper/maze10_12_layers, 1 GPU of 80 GB, flm, '10,000', '5.4e+18', '13.4', 'yes']
  - [flm_paper/maze10_6_layers, 1 GPU of 80 GB, flm, '10,000', '2.7e+18', '6.7', 'yes']
  - [flm_paper/maze10_8_layers, 1 GPU of 80 GB, flm, '10,000', '3.6e+18', '8.9', 'yes']
  - [flm_paper/maze15_12_layers, 1 GPU of 80 GB, flm, '10,000', '1.4e+19', '14.4', 'yes']
  - [flm_paper/maze15_14_layers, 1 GPU of 80 GB, flm, '10,000', '2.1e+19', '20.0', 'yes']
  - [flm_paper/maze15_8_layers, 1 GPU of 80 GB, flm, '10,000', '9.3e+18', '9.6', 'yes']
  - [flm_paper/maze20_14_layers, 1 GPU of 80 GB, flm, '10,000', '4.4e+19', '10.5', 'yes']
  - [flm_paper/maze20_20_layers, 1 GPU of 80 GB, flm, '10,000', '7.9e+19', '17.8', 'yes']
  - [flm_paper/maze20_24_layers, 1 GPU of 80 GB, flm, '10,000', '9.4e+19', '21.3', 'yes']
  - [flm_paper/sudoku_extreme_12_layers, 1 GPU of 80 GB, flm, '1,000,000', '2.6e+19', '10.3', 'yes']
