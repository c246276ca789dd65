title: 'Long rationales in few thoughts, on `routes`'
section: Thought models
method: >-
  A rationale is a depth-first search of about 300 tokens, and ATF has one thought for every eight. All models go on
  from one backbone of 1.3M parameters, which first learned small maps in text (0.58 PFLOP), with the same data, one
  seed and one untuned learning rate. Each trained for as many updates as fitted its time on a shared GPU, and ATF's
  FLOPs include the codec's. Text is greedy. No test map occurs in training under any renaming. The rows with fewer
  than 1,000 maps take the first ones (`--limit`), and pass@16 is on the first 100.
commands:
- latent-reasoning train examples/recipes/routes_codec.yaml
- latent-reasoning train examples/recipes/routes_start.yaml
- latent-reasoning train examples/recipes/routes.yaml
- 'latent-reasoning train examples/recipes/routes.yaml --output_dir runs/routes_mse --head_type mse --max_steps 1926 --lr_scheduler_kwargs.num_decay_steps 541'
- 'latent-reasoning train examples/recipes/routes.yaml --output_dir runs/routes_text --method text_cot --per_device_train_batch_size 96 --max_steps 2542 --lr_scheduler_kwargs.num_decay_steps 660'
- 'latent-reasoning train examples/recipes/routes.yaml --output_dir runs/routes_alone --max_thoughts 0 --max_steps 1173 --lr_scheduler_kwargs.num_decay_steps 339'
- 'latent-reasoning eval routes --data routes --batch_size 100  # also with --control swapped, --max_thoughts 0 and --num_samples 16'
- 'latent-reasoning eval runs/routes_text --data routes --limit 500  # also with --thinking_budget 128; the other two alike'
- latent-reasoning eval runs/routes --data routes --split validation --limit 200 --sweep num_flow_steps 1 2 4 8 24
version: 0.2.0
hardware: a share of one H100 for about five minutes a stage, in bfloat16; tested on a CPU
tables:
- - [Model, Further PFLOP, Test maps, 'A right route, %', 'pass@16, %', Thinking steps]
  - ['ATF, bundled as `routes`', '0.75', '1,000', 94.6 (93.0–95.8), '100', '38.9']
  - ['ATF, swapped thoughts', '', '200', 0.0 (0.0–1.9), '', '40.0']
  - ['ATF, no thoughts', '', '200', 0.0 (0.0–1.9), '', '0']
  - [MSE head, '0.67', '500', 59.2 (54.8–63.4), as pass@1, '44.4']
  - [Text twin, '0.69', '500', 61.2 (56.9–65.4), '', '302.2']
  - ['Text twin, cut at 128 tokens', '', '200', 10.5 (7.0–15.5), '', '126.0']
  - [Twin that writes the route alone, '0.21', '1,000', 53.8 (50.7–56.9), '', '0']
- - [Flow steps for each thought, '1', '2', '4', '8', '24']
  - ['A right route on 200 validation maps, %', '46.5', '83.0', '94.0', '95.5', '96.0']
findings: >-
  **Neither twin has finished learning, so ATF's lead over them is no result.** The text twin's loss fell from 0.10 to
  0.02 only in its last third, and half of its failed searches follow a road that does not exist. The twin without
  thoughts had under a third of ATF's further FLOPs, and rose from 37% to 53% on validation in its last 473 updates. The codec
  returned every step of 20 validation rationales at 8:1; no stronger ratio has been trained.
rank: 0
verdicts:
  atf_thoughts_work: Held on `routes`, for one seed.
  atf_beats_regression: Held against regression on `routes`, for one seed.
  atf_near_text: 'Cannot be told: ATF solves 95% of `routes` in an eighth of the steps, but its text twin is under-trained.'
  atf_coverage: Held on `routes`, where 16 samples solve every one of 100 maps.
