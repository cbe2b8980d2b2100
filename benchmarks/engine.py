"""Time to the same answer, for single fits, paths and cross-validation.

    python -m benchmarks.engine [TASK or GROUP ...] [--adelie PYTHON] [--intelex PYTHON]

A first run finds each peer's loosest sufficient tolerance, which is slow, and keeps it in
.benchmarks/. Every run then times oddsmith and each peer that might be the fastest.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from benchmarks.contest import ACCURACY
from benchmarks.entrants import peers_for
from benchmarks.problems import GROUPS, PROBLEMS
from benchmarks.timing import duration, print_table

CACHE = Path(".benchmarks")
# A peer that is this many times slower than another, in processor time, is not timed closely.
OUT_OF_THE_RUNNING = 2
LONGEST_FIT = 60


def prepare(name):
    folder, problem = CACHE / name, PROBLEMS[name]
    if not (folder / "task.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        X, y = problem.make()
        sp.save_npz(folder / "X", X, False) if sp.issparse(X) else np.save(folder / "X", X)
        np.save(folder / "y", y)
        task = {"kind": problem.kind, "Cs": problem.Cs(X, y), "l1_ratio": problem.l1_ratio}
        task["is_weighted"] = problem.is_weighted
        task["peers"] = peers_for(task, y.max() + 1, X.shape[1])
        (folder / "task.json").write_text(json.dumps(task))
    return folder


def ask(folder, entrant, request, pythons):
    """An entrant that crashes or runs out of time gives nothing."""
    python = pythons.get(entrant.split()[0], sys.executable)
    command = [python, "-m", "benchmarks.contest", folder, entrant, json.dumps(request)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 0:
        print(f"{entrant} failed: {done.stderr.splitlines()[-1]}", file=sys.stderr)
    return {} if done.returncode else json.loads(done.stdout.splitlines()[-1])


def qualify(folder, pythons, skipped):
    """The reference objectives, and each peer's tolerance if it gets there in good time."""
    record = folder / "peers.json"
    known = json.loads(record.read_text()) if record.exists() else {}
    best = known.get("best") or ask(folder, "oddsmith", {"reference": True}, pythons)["objectives"]
    peers = known.get("peers", {})
    for peer in json.loads((folder / "task.json").read_text())["peers"]:
        if peer not in peers and not peer.endswith(skipped):
            fastest = min(found.get("rough", np.inf) for found in [{}, *peers.values()])
            limit = min(OUT_OF_THE_RUNNING * fastest + 0.2, LONGEST_FIT)
            peers[peer] = ask(folder, peer, {"best": best, "limit": limit}, pythons)
            print(f"{folder.name}: {peer} {peers[peer] or 'missed'}", file=sys.stderr)
            record.write_text(json.dumps({"best": best, "peers": peers}))
    return np.array(best), {peer: found for peer, found in peers.items() if found}


def race(name, pythons, skipped):
    folder = prepare(name)
    best, peers = qualify(folder, pythons, skipped)
    fastest = min((found["rough"] for found in peers.values()), default=0)
    results = {
        peer: ask(folder, peer, {"tol": found["tol"]}, pythons)
        for peer, found in peers.items()
        if found["rough"] <= OUT_OF_THE_RUNNING * fastest + 0.01
    }
    ours = ask(folder, "oddsmith", {}, pythons)
    best = np.min(
        [best, *(each["objectives"] for each in [ours, *results.values()] if each)], axis=0
    )
    gap = (ours["objectives"] / best - 1).max()
    assert gap <= ACCURACY, f"oddsmith is {gap:.1e} from the best objective on {name}"
    times = {peer: each["seconds"] for peer, each in results.items() if each}
    peer = min(times, key=times.get, default="none got there")
    theirs, problem = times.get(peer, np.nan), PROBLEMS[name]
    return (
        problem.title,
        duration(ours["seconds"]),
        peer,
        duration(theirs) if times else "",
        f"{theirs / ours['seconds']:.1f}x" if times else "",
        f"{problem.target:g}x",
        f"{max(gap, 0):.0e}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["ridge"], help=", ".join([*GROUPS, *PROBLEMS]))
    for peer in "adelie", "intelex":
        parser.add_argument(f"--{peer}", default=sys.executable, help=f"a Python that has {peer}")
    parser.add_argument("--qualify-only", action="store_true", help="find tolerances; time nothing")
    parser.add_argument("--skip", nargs="*", default=[], help="peers not to try, such as saga")
    arguments = parser.parse_args()
    names = [name for each in arguments.names for name in GROUPS.get(each, [each])]
    pythons = {"adelie": arguments.adelie, "intelex": arguments.intelex}
    skipped = tuple(arguments.skip)
    if arguments.qualify_only:
        for name in names:
            qualify(prepare(name), pythons, skipped)
        return
    header = "Problem", "oddsmith", "Fastest peer", "Its time", "Ratio", "Target", "Our gap"
    print_table(header, (race(name, pythons, skipped) for name in names))


if __name__ == "__main__":
    main()
