# The default ATF recipe at the size of one GPU: Qwen3-0.6B, trained whole on all 385,000 rows of GSM8K-Aug.
# compare_gsm8k_qwen3.yaml trains it beside its twins, and gives the hours.
# It has never been run to its end, so its learning rate and its three passes are common choices, and not tuned.
base: atf
output_dir: runs/atf_gsm8k_qwen3
model_name_or_path: Qwen/Qwen3-0.6B-Base
dataset_name: whynlp/gsm8k-aug
eval_dataset_name: whynlp/gsm8k-aug

crvae:
  max_steps: 4000
  per_device_train_batch_size: 128

lora: null
head_hidden_size: 1024
encoding_batch_size: 512
# A long run has the time to teach the backbone to plan, and the head to follow it.
thought_loss_weight: 3
stop_loss_weight: 0.5
head_fit_share: 0

num_train_epochs: 3
per_device_train_batch_size: 64
learning_rate: 1e-4
logging_steps: 100
per_device_eval_batch_size: 100
eval_strategy: steps
eval_steps: 2000
save_steps: 2000
