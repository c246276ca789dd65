"""Real DDP on a CPU."""

import os
import subprocess
import sys


def run_on_two_processes(module, *arguments, port):
    launch = ["torch.distributed.run", "--nproc_per_node", 2, "--master_addr", "127.0.0.1", "--master_port", port]
    command = [sys.executable, "-m", *launch, "-m", module, *arguments]
    subprocess.run(list(map(str, command)), env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=300)
