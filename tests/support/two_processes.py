"""Real DDP on a CPU."""

import os
import socket
import subprocess
import sys

LAUNCHERS = {
    "torchrun": "torch.distributed.run --nproc_per_node 2 --master_addr 127.0.0.1 --master_port",
    # With `--cpu`, Accelerate would start one process without a word.
    "accelerate": "accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 "
    "--main_process_port",
    "fsdp2": "accelerate.commands.launch --config_file examples/accelerate/fsdp2.yaml --num_processes 2 "
    "--main_process_ip 127.0.0.1 --main_process_port",
}


def run_on_two_processes(module, *arguments, launcher="torchrun"):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", *LAUNCHERS[launcher].split(), port, "-m", module, *arguments]
    subprocess.run(list(map(str, command)), env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=600)
