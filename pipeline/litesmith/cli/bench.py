"""`litesmith bench`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from litesmith.bench.side_by_side import THREADS, Measurement, Method, Profile, mean_ratios
from litesmith.cli import chart, flags
from litesmith.stages import bench, configure
from litesmith.system import console, documents, files, resources
from litesmith.system.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=flags.name, metavar="MODEL", help="default: those of the settings"
    )
    flags.add_config_and_out(parser)
    parser.add_argument(
        "--also",
        action="append",
        type=flags.name,
        default=[],
        metavar="DIR",
        help="another output folder to time",
    )
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--wheel", action="store_true", help="time set, invoke and get in Python")
    kind.add_argument(
        "--weight-cache", action="store_true", help="as --wheel, and with a warm weight cache too"
    )
    kind.add_argument("--ops", dest="by_op", action="store_true", help="show where the time goes")
    parser.add_argument(
        "--threads",
        action="append",
        type=flags.positive,
        metavar="N",
        help="default: 1 and 2; repeat it for more",
    )
    parser.add_argument(
        "--shape",
        dest="shapes",
        action="append",
        default=[],
        metavar="INPUT=SIZES",
        help="resize an input, as in audio=1,16000",
    )
    flags.add_rounds(parser)
    parser.add_argument(
        "--chart", type=flags.path, metavar="FILE", help="draw size against latency (SVG)"
    )
    flags.add_json(parser)


def run(options: Namespace) -> None:
    settings = configure.load(options.config, vars(options))
    paths = options.paths or settings.models or [str(resources.EXAMPLE_MODEL)]
    if options.by_op and options.chart:
        raise InputError("--chart cannot go with --ops.", "Leave one of them out.")
    outs = [Path(out) for out in (settings.out, *options.also)]
    timed = bench.subjects(paths, outs, dict(map(flags.shape, options.shapes)), options.catalog)
    method = Method(options.rounds, list(dict.fromkeys(options.threads or THREADS)))
    if not options.by_op:
        cached = options.weight_cache
        results = bench.compare(
            timed, method, as_wheel=options.wheel or cached, weight_cache=cached
        )
        _show_comparison(results, method, options)
    elif options.json:
        console.data(documents.to_json({"profiles": bench.profile(timed, method)}))
    else:
        for profile in bench.profile(timed, method):
            _show_profile(profile)


def _show_comparison(results: list[Measurement], method: Method, options: Namespace) -> None:
    sizes = {item.runtime: item.size for item in results}
    means = {runtime: mean_ratios(results, runtime) for runtime in sizes}
    if options.chart:
        files.write(options.chart, _chart(results, method.threads[0]))
    if options.json:
        console.data(documents.to_json({"measurements": results, "mean_ratios": means}))
        return
    timing = []
    for count in method.threads:
        timing += [f"{_threads(count)} (ms)", "Ratio"]
    header = ("Model", "Runtime", "Size", *timing, "First result", "Peak memory")
    console.table(header, map(_row, results))
    del means[results[-1].runtime]
    for runtime, by_threads in means.items():
        ratios = ", ".join(f"{ratio:.2f} on {n}" for n, ratio in by_threads.items())
        console.result(f"{runtime}: geometric mean of the ratios, by threads: {ratios}")


def _chart(results: list[Measurement], threads: int) -> str:
    models = {item.model for item in results}
    subject = results[0].model if len(models) == 1 else f"Geometric mean of {len(models)} models"
    points = []
    for runtime, size in {item.runtime: item.size for item in results}.items():
        is_ours = runtime != results[-1].runtime and not runtime.startswith("OpenVINO")
        ratio = mean_ratios(results, runtime)[threads]
        points.append(chart.Point(runtime, size / 1e6, ratio, is_ours))
    return chart.svg(f"{subject}, {_threads(threads)}", points)


def _show_profile(profile: Profile) -> None:
    total = sum(op.median_ms for op in profile.ops)

    def share(milliseconds: float) -> str:
        return f"{milliseconds / total:.1%}" if total else ""

    console.result(f"{profile.model} on {profile.runtime}, {_threads(profile.threads)}")
    rows = []
    for op in profile.ops:
        where = "XNNPACK" if op.node is None else f"node {op.node}"
        if op.subgraph:
            where += f" in subgraph {op.subgraph}"
        rows.append((op.op, where, f"{op.median_ms:.3f}", share(op.median_ms)))
    console.table(("Op", "Where", "Time (ms)", "Share"), rows, indent=2)
    outside = [op for op in profile.ops if op.node is not None]
    summary = f"{total:.3f} ms in all."
    if outside:
        names = ", ".join(dict.fromkeys(op.op for op in outside))
        summary += f" {share(sum(op.median_ms for op in outside))} ran outside XNNPACK: {names}."
    console.result(summary)


def _threads(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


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
