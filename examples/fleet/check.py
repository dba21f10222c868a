#!/usr/bin/env python3
"""Shows that fleet.py equals a single run, on a local cluster that loses a worker midway.

    check.py MODEL LIST [SHARD]

Needs ray and psutil, and `oddroad` on the PATH.
"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil


def kill_a_worker(driver: psutil.Popen, after_shards: int) -> None:
    """Kills the Ray worker that is running `oddroad`, once so many runs have been seen."""
    seen = set()
    while driver.poll() is None:
        for process in driver.children(recursive=True):
            try:
                if process.name() == "oddroad":
                    seen.add(process.pid)
                    if len(seen) > after_shards:
                        print(f"killing worker {process.ppid()}", file=sys.stderr)
                        process.parent().kill()
                        return
            except psutil.NoSuchProcess:
                continue
        time.sleep(0.05)
    sys.exit("the job ended before a worker could be killed; give more frames or a smaller SHARD")


def main() -> None:
    model, listing, shard = (*sys.argv[1:], "100")[:3]
    with tempfile.TemporaryDirectory() as scratch:
        single, merged = Path(scratch, "single.csv"), Path(scratch, "merged.csv")
        code = subprocess.run(["oddroad", "score", model, listing, "--out", single]).returncode
        job = [sys.executable, Path(__file__).with_name("fleet.py"), model, listing]
        driver = psutil.Popen([*job, "--out", merged, "--shard", shard, "--cpus", "1"])
        kill_a_worker(driver, after_shards=3)
        assert driver.wait() == code
        ours, theirs = (list(csv.DictReader(it.open(errors="replace"))) for it in (merged, single))

    assert [(it["path"], it["frame"]) for it in ours] == [
        (it["path"], it["frame"]) for it in theirs
    ]
    largest = max(abs(float(row["score"])) for row in theirs)
    gap = max(abs(float(a["score"]) - float(b["score"])) for a, b in zip(ours, theirs)) / largest
    assert gap < 1e-4, gap
    print(
        f"{len(ours)} rows in the same order; the scores differ by at most {gap:.1e} of the largest"
    )


if __name__ == "__main__":
    main()
