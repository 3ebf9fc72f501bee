"""`bench` and `size`."""

from argparse import Namespace
from pathlib import Path

from litesmith import config, console, documents, files, manifest
from litesmith.cli import chart
from litesmith.stages import bench as bench_stage
from litesmith.verify.bench import THREADS, Measurement, mean_ratios


def bench(options: Namespace) -> None:
    settings = config.load(options.config, vars(options))
    outs = [Path(out) for out in (settings.out, *options.also)]
    results = bench_stage.run(options.paths, outs, options.rounds, as_wheel=options.wheel)
    sizes = {item.runtime: item.size for item in results}
    means = {runtime: mean_ratios(results, runtime) for runtime in sizes}
    peer = results[-1].runtime
    if options.chart:
        models = {item.model for item in results}
        subject = (
            results[0].model if len(models) == 1 else f"Geometric mean of {len(models)} models"
        )
        points = [chart.Point(r, sizes[r] / 1e6, means[r][1], r != peer) for r in sizes]
        files.write(options.chart, chart.svg(f"{subject}, one thread", points))
    if options.json:
        console.result(documents.to_json({"measurements": results, "mean_ratios": means}))
        return
    timing = (title for n in THREADS for title in (f"{n} thread{'s' * (n > 1)} (ms)", "Ratio"))
    header = ("Model", "Runtime", "Size", *timing, "First result", "Peak memory")
    console.table(header, map(_row, results))
    for runtime in [*sizes][:-1]:
        ratios = ", ".join(f"{ratio:.2f} on {n}" for n, ratio in means[runtime].items())
        console.result(f"{runtime}: geometric mean of the ratios, by threads: {ratios}")


def size(options: Namespace) -> None:
    for folder in manifest.built_folders(Path(config.load(options.config, vars(options)).out)):
        report = manifest.read(folder).sizes
        if not report:
            console.result(f"{folder}: no report, because only the Linux linker prints a map.")
        for name, parts in report.items():
            total = sum(parts.values())
            console.result(f"{name}: {console.size(total)}")
            rows = ((part, f"{n / 1e3:7.1f} kB", f"{n / total:6.1%}") for part, n in parts.items())
            console.table((), rows, indent=2)


def _row(item: Measurement) -> list[str]:
    timing = (
        cell
        for latency in item.latency.values()
        for cell in (
            f"{latency.median_ms:.4g} +/- {latency.spread_ms / 2:.2g}",
            f"{latency.ratio:.2f}",
        )
    )
    first, memory = f"{item.first_result_ms:.1f} ms", console.size(item.peak_memory)
    return [item.model, item.runtime, console.size(item.size), *timing, first, memory]
