"""The GPU check: `python -m tests.gpu`, from the repository's root.

A part is a test file that has tests marked `gpu`. Each runs in a process of its own, so that a crash, a hang or a
missing package costs that part alone. It needs pytest and one CUDA device, and no network. Other flags go to pytest.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[2]
LIBRARIES = ("torch", "transformers", "trl", "accelerate", "peft", "datasets", "kernels", "flash_attn")
GRACE_SECONDS = 5  # for an interrupted pytest to print the failures that it has seen


def find_parts():
    files = sorted(ROOT.glob("tests/**/test_*.py"))
    return {file.stem.removeprefix("test_"): file for file in files if "pytest.mark.gpu" in file.read_text("utf-8")}


def run_part(file, seconds, pytest_flags):
    """The part's verdict, and all that it printed."""
    command = [sys.executable, "-m", "pytest", file, "-m", "gpu", "-v", "-p", "no:cacheprovider", *pytest_flags]
    environment = os.environ | {
        "CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0],
        "HF_HUB_OFFLINE": os.environ.get("HF_HUB_OFFLINE", "1"),
        "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path]),
    }
    start = time.monotonic()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    process = subprocess.Popen(command, cwd=ROOT, env=environment, start_new_session=True, **options)
    try:
        printed, _ = process.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        return f"stopped after {seconds} s", stop(process)
    counts = re.findall(r"\d+ (?:passed|failed|errors?|skipped)", printed.rstrip().rpartition("\n")[2])
    verdict = "failed" if process.returncode else "passed" if "passed" in str(counts) else "skipped"
    return f"{verdict} in {time.monotonic() - start:.0f} s ({', '.join(counts)})", printed


def stop(process):
    os.killpg(process.pid, signal.SIGINT)
    try:
        return process.communicate(timeout=GRACE_SECONDS)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        return process.communicate()[0]


def describe_machine():
    import torch  # only now, so that the parts start without waiting for it

    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "No CUDA device"
    versions = [f"{name} {found.version}" for name in LIBRARIES for found in [*metadata.distributions(name=name)][:1]]
    return f"{device}; Python {sys.version.split()[0]}, {', '.join(versions)}"


def main():
    parts = find_parts()
    parser = argparse.ArgumentParser(prog="python -m tests.gpu", description=__doc__, allow_abbrev=False)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seconds", type=int, default=600, help="the time limit of each part")
    parser.add_argument("--jobs", type=int, default=max(os.cpu_count() // 2, 1), help="how many parts run at once")
    parser.add_argument("--report", type=Path, default=Path("gpu_check.txt"))
    args, pytest_flags = parser.parse_known_args()
    args.report.touch()  # a path that cannot be written fails now, and not after the work
    with ThreadPoolExecutor(args.jobs) as pool:
        runs = {name: pool.submit(run_part, parts[name], args.seconds, pytest_flags) for name in args.parts}
        summary, logs = [describe_machine()], []
        print(summary[0], flush=True)
        for name, run in runs.items():
            verdict, printed = run.result()
            summary.append(f"{name}: {verdict}")
            logs.append(f"\n######## {name}\n{printed}")
            args.report.write_text("\n".join(summary + logs), encoding="utf-8")
            print(summary[-1], flush=True)
    print(f"The report is in {args.report}")
    return int(not all(run.result()[0].startswith("passed") for run in runs.values()))


if __name__ == "__main__":
    sys.exit(main())
