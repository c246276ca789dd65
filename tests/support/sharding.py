"""Real FSDP2 on a CPU."""

import os
import socket
from multiprocessing.connection import wait

from accelerate.state import AcceleratorState, DistributedType, PartialState
from torch.distributed import distributed_c10d

from tests.support.killing import PROCESSES


def allow_fsdp_on_a_cpu():
    """Accelerate turns to DDP on a CPU, though its FSDP2 code runs there."""
    initialize = AcceleratorState.__init__

    def sharding(state, *args, fsdp_plugin=None, **kwargs):
        initialize(state, *args, fsdp_plugin=fsdp_plugin, **kwargs)
        if fsdp_plugin is not None:
            state.distributed_type = PartialState._shared_state["distributed_type"] = DistributedType.FSDP
            state.fsdp_plugin = fsdp_plugin
            if state.mixed_precision != "no":
                fsdp_plugin.set_mixed_precision(state.mixed_precision)

    AcceleratorState.__init__ = sharding
    _give_gloo_one_worker()


def _give_gloo_one_worker():
    """Its two workers both store the name of the last finished collective, with no lock (PyTorch 2.13).

    DTensor's all-gather has a name long enough for the heap, where a rare collision frees it twice.
    """
    gloo = distributed_c10d.ProcessGroupGloo
    initialize = gloo.__init__

    def with_one_worker(group, store, rank, size, timeout):
        options = gloo._Options()
        options._devices, options._threads, options._timeout = [gloo.create_device(interface="lo")], 1, timeout
        initialize(group, store, rank, size, options)

    gloo.__init__ = with_one_worker


def run_sharded(function, *arguments):
    """Calls it in two forked processes, where a trainer takes `fsdp=True`. Returns their exit statuses."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    processes = [PROCESSES.Process(target=_join, args=(rank, port, function, arguments)) for rank in range(2)]
    for process in processes:
        process.start()
    wait([process.sentinel for process in processes], 300)
    for process in processes:
        process.join(20)
        process.kill()
    return [process.exitcode for process in processes]


def _join(rank, port, function, arguments):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", LOCAL_WORLD_SIZE="2", OMP_NUM_THREADS="1")
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    allow_fsdp_on_a_cpu()
    function(*arguments)
