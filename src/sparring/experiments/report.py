"""An experiment's result as a table, JSON, CSV and a plot."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from sparring.errors import counted
from sparring.experiments.results import ExperimentResult, VariantResult
from sparring.experiments.statistics import LEAST_SEEDS, UNCLEAR
from sparring.storage.files import write_json, write_whole
from sparring.storage.spreadsheets import write_csv

PLOT = "curves.png"
UNITS = {"cpu_minutes": "CPU-minutes", "minutes": "minutes", "samples": "samples"}


def write_report(output: Path, result: ExperimentResult) -> None:
    write_json(output / "results.json", result.to_dict())
    write_whole(output / "table.md", report_text(result).encode())
    headings = ["variant", "seed", f"budget_{result.budget_unit}", "samples", result.measure]
    rows = (
        [variant.name, seed, point.budget, samples, value]
        for variant in result.variants
        for point in variant.curve
        for seed, samples, value in zip(result.seeds, point.samples, point.values, strict=True)
    )
    write_csv(output / "results.csv", [headings, *rows])
    write_whole(output / PLOT, _plot(result))


def report_text(result: ExperimentResult) -> str:
    """Markdown, which also reads well in a terminal."""
    *earlier, last = (_amount(point.budget) for point in result.variants[0].curve)
    rows = [["Variant", *earlier, f"{last} [95%]", "From the first [95%]", "Verdict"]]
    rows += [_row(variant, result.measure) for variant in result.variants]
    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    table = (f"| {' | '.join(map(set_cell_size, row, widths))} |" for row in rows)
    way = "higher" if result.higher_is_better else "lower"
    seeds = counted(len(result.seeds), "seed")
    title = (
        f"{result.game}: {result.measure_label}, after so many {UNITS[result.budget_unit]}; "
        f"{way} is better. Means over {seeds}."
    )
    return "\n".join([title, *result.forfeits, "", *table, "", *_remarks(result)]).rstrip() + "\n"


def _row(variant: VariantResult, measure: str) -> list[str]:
    digits = 4 if measure == "exploitability" else 0
    *earlier, last = variant.curve

    def ranged(mean: float, interval: Sequence[float] | None, sign: str = "") -> str:
        figures = [f"{figure:{sign},.{digits}f}" for figure in (mean, *(interval or ()))]
        return f"{figures[0]} [{figures[1]}, {figures[2]}]" if interval else figures[0]

    gap = variant.difference_from_first
    compared = [ranged(gap.mean, gap.interval, "+"), gap.verdict] if gap else ["", ""]
    means = [ranged(point.mean, None) for point in earlier]
    return [variant.name, *means, ranged(last.mean, last.interval), *compared]


def _remarks(result: ExperimentResult) -> Iterator[str]:
    for variant in (variant for variant in result.variants if variant.ended_early):
        yield (
            f"{variant.name} did not spend its budget: {counted(len(variant.ended_early), 'run')} "
            "reached `training.iterations` first, so its curve is flat from there on. "
            "`training.iterations = 0` removes that limit."
        )
    for variant in (variant for variant in result.variants if variant.plays_with):
        yield f"{variant.name} plays with `{variant.plays_with}`, once a model can."
    gaps = [v.difference_from_first for v in result.variants if v.difference_from_first]
    if len(gaps) > 1 and len(result.seeds) >= LEAST_SEEDS:
        yield (
            f"The {len(gaps)} verdicts are corrected for their number, so an interval that misses "
            "0 may not be enough for one."
        )
    more = "Raise `seeds` and run the same command; it trains only the new runs."
    if len(result.seeds) < LEAST_SEEDS:
        yield f"That is too few seeds to tell variants apart: it takes {LEAST_SEEDS}. {more}"
    elif any(gap.verdict == UNCLEAR for gap in gaps):
        yield (
            f"Where there is {UNCLEAR}, {len(result.seeds)} seeds are too few to tell: the true "
            f"difference may be anywhere in its interval. {more}"
        )


def _amount(budget: float) -> str:
    return f"{budget:,.0f}" if budget >= 1000 else f"{budget:.3g}"


def _plot(result: ExperimentResult) -> bytes:
    from matplotlib.figure import Figure  # slow to import

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    budgets = [point.budget for point in result.variants[0].curve]
    for variant in result.variants:
        (line,) = axes.plot(budgets, [p.mean for p in variant.curve], "o-", label=variant.name)
        axes.plot(
            budgets, [p.values for p in variant.curve], ".", color=line.get_color(), alpha=0.5
        )
    values = [value for v in result.variants for point in v.curve for value in point.values]
    axes.set_xscale("log")
    axes.set_yscale("log" if result.measure == "exploitability" and min(values) > 0 else "linear")
    axes.set_ylim(axes.get_ylim())  # or one wide band would flatten every curve
    for number, variant in enumerate(result.variants):
        lows, highs = zip(*(p.interval or (p.mean, p.mean) for p in variant.curve), strict=True)
        axes.fill_between(budgets, lows, highs, color=f"C{number}", alpha=0.15, linewidth=0)
    axes.set_xticks(budgets, list(map(_amount, budgets)))
    axes.set_xticks([], minor=True)
    seeds = counted(len(result.seeds), "seed")
    axes.set_title(f"{result.game}: mean of {seeds}, with its 95% interval", parse_math=False)
    axes.set_xlabel(UNITS[result.budget_unit])
    axes.set_ylabel(result.measure_label, parse_math=False)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
