"""Times reads by ckpt's Python package beside h5py and ADIOS2's module, and prints a table.

Each run is timed from open to close, on files in the page cache, and its result is checked.
Contestants take turns, and each round starts one further down the list.
"""

import argparse
import itertools
import json
import os
import pathlib
import platform
import statistics
import sys
import tempfile
import time

import adios2
import h5py
import numpy as np

import ckpt

BLOCK = 64
STEP_EDGES = 8, 32
POINT = (6, 3, 5)


def field(edge):
    x = np.linspace(0, 6, edge)
    return np.sin(x)[:, None, None] + np.cos(x)[:, None] * x + 2


def blocks(shape, edge):
    """The start and the slices of each block; of the whole array if `edge` is None."""
    edge = edge or max(shape)
    for start in itertools.product(*(range(0, size, edge) for size in shape)):
        yield start, tuple(slice(first, first + edge) for first in start)


class Ckpt:
    name = "ckpt"

    def write(self, path, arrays, edge):
        with ckpt.open(path, "x", sync=False) as f:
            for number, array in enumerate(arrays):
                with f.begin(number) as w:
                    for start, part in blocks(array.shape, edge):
                        w.put("u", array[part], shape=array.shape, start=start)

    def read(self, path, keys):
        with ckpt.open(path) as f:
            u = f[0]["u"]
            return [u[key] for key in keys]

    def history(self, path):
        with ckpt.open(path) as f:
            return f.history("u", POINT)

    def loop(self, path):
        with ckpt.open(path) as f:
            return [f[number]["u"][POINT] for number in f.steps]


class H5py:
    """A group for each step. Blocks become chunks."""

    name = "h5py"

    def write(self, path, arrays, edge):
        with h5py.File(path, "x") as f:
            for number, array in enumerate(arrays):
                f.create_dataset(f"{number}/u", data=array, chunks=edge and (edge,) * array.ndim)

    def read(self, path, keys):
        with h5py.File(path) as f:
            u = f["0/u"]
            return [u[key] for key in keys]

    def loop(self, path):
        with h5py.File(path) as f:
            return [f[f"{number}/u"][POINT] for number in range(len(f))]

    history = loop


class Adios2:
    name = "adios2"

    def write(self, path, arrays, edge):
        with adios2.Stream(path, "w") as stream:
            for array in arrays:
                stream.begin_step()
                for start, part in blocks(array.shape, edge):
                    block = np.ascontiguousarray(array[part])
                    stream.write("u", block, array.shape, start, block.shape)
                stream.end_step()

    def read(self, path, keys):
        with adios2.FileReader(path) as f:
            u, results = f.inquire_variable("u"), []
            for key in keys:
                ranges = [range(size)[k] for size, k in zip(u.shape(), key, strict=True)]
                results.append(f.read(u, [r.start for r in ranges], [len(r) for r in ranges]))
            return results

    def history(self, path):
        with adios2.FileReader(path) as f:
            return f.read("u", POINT, [1, 1, 1], step_selection=[0, f.num_steps()])

    def loop(self, path):
        with adios2.FileReader(path) as f:
            u = f.inquire_variable("u")
            return [
                f.read(u, POINT, [1, 1, 1], step_selection=[s, 1]) for s in range(f.num_steps())
            ]


CONTESTANTS = Ckpt(), H5py(), Adios2()


def rows(edge, steps):
    """For each set of files: its arrays, the edge of their blocks, and the rows that read it."""
    cube, whole, middle = field(edge), (slice(None),) * 3, slice(edge // 2, edge // 2 + 1)
    planes = [(*whole[:axis], middle, *whole[axis + 1 :]) for axis in range(3)]
    for layout, block in ("one block", None), (f"blocks of {BLOCK}³", BLOCK):
        yield (
            [cube],
            block,
            [
                (f"{title}, stored as {layout}", target, "read", [keys], [cube[k] for k in keys])
                for title, target, keys in (
                    ("The whole array", 0.85, [whole]),
                    ("A plane across each axis", 2, planes),
                )
            ],
        )
    for small in map(field, STEP_EDGES):
        title = f"One value from each of {steps:,} steps of {small.nbytes >> 10} KiB"
        values = small[POINT] + np.arange(steps)
        yield (
            [small + number for number in range(steps)],
            None,
            [
                (f"{title}, by each library's best call", 2, "history", [], values),
                (f"{title}, in a loop", 2, "loop", [], values),
            ],
        )


def race(paths, method, arguments, expected, repeats, clock):
    """The seconds of each contestant's runs. A first round, which fills the cache, is left out."""
    seconds = {contestant.name: [] for contestant in CONTESTANTS}
    for round_ in range(repeats + 1):
        first = round_ % len(CONTESTANTS)
        for contestant in CONTESTANTS[first:] + CONTESTANTS[:first]:
            # Memory that has lain free for long can be many times slower to touch, in a virtual
            # machine. That would fall on one contestant or another by chance.
            np.ones(2 * sum(part.size for part in expected))
            start = clock()
            results = getattr(contestant, method)(paths[contestant.name], *arguments)
            seconds[contestant.name].append(clock() - start)
            if method != "read":
                results = np.ravel(results)
            if not all(np.array_equal(a, b) for a, b in zip(results, expected, strict=True)):
                sys.exit(f"{contestant.name} read wrong values")
            del results
    return {name: runs[1:] for name, runs in seconds.items()}


def measure(options):
    clock = time.process_time if options.cpu else time.perf_counter
    for arrays, block, readings in rows(options.edge, options.steps):
        with tempfile.TemporaryDirectory(dir=options.dir) as directory:
            paths = {c.name: os.path.join(directory, c.name) for c in CONTESTANTS}
            for contestant in CONTESTANTS:
                contestant.write(paths[contestant.name], arrays, block)
            os.sync()
            for title, target, *reading in readings:
                print(title, file=sys.stderr)
                seconds = race(paths, *reading, options.repeats, clock)
                yield {"workload": title, "target": target, "seconds": seconds}


def describe_machine():
    lines = pathlib.Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return (
        f"{models[0] if models else platform.machine()}, {os.cpu_count()} cores; Python "
        f"{platform.python_version()}, h5py {h5py.__version__}, ADIOS2 {adios2.__version__}"
    )


def print_table(report):
    print(f"{report['machine']}. {report['setting']}, with the spread in brackets.\n")
    print("| Workload | ckpt | h5py | adios2 | Ratio | Target |\n|---|--:|--:|--:|--:|---|")
    for row in report["rows"]:
        medians = {name: statistics.median(runs) for name, runs in row["seconds"].items()}
        cells = [
            f"{medians[name] * 1e3:.1f} ms ({(max(runs) - min(runs)) / medians[name]:.0%})"
            for name, runs in row["seconds"].items()
        ]
        ratio = min(medians["h5py"], medians["adios2"]) / medians["ckpt"]
        verdict = f"{row['target']}x, {'met' if ratio >= row['target'] else 'missed'}"
        print(f"| {row['workload']} | {' | '.join(cells)} | **{ratio:.2f}x** | {verdict} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", default=".", help="where the files go")
    parser.add_argument("--edge", type=int, default=384, help="of the cube of doubles")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--output", type=pathlib.Path, help="a JSON file for every run")
    options = parser.parse_args()
    if options.edge < BLOCK or options.steps < 1 or options.repeats < 1:
        parser.error(f"--edge must be at least {BLOCK}, and --steps and --repeats at least 1")
    report = {
        "machine": describe_machine(),
        "setting": f"The array has {options.edge}³ doubles. Medians of "
        f"{options.repeats}, in {'CPU' if options.cpu else 'elapsed'} time",
        "rows": list(measure(options)),
    }
    if options.output:
        options.output.write_text(json.dumps(report, indent=1, ensure_ascii=False) + "\n", "utf-8")
    print_table(report)


if __name__ == "__main__":
    main()
