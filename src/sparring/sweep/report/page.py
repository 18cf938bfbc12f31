"""The report as one HTML file, with no script and nothing to fetch."""

from html import escape

from sparring.errors import counted
from sparring.sweep.report.curves import behaviour_curves, game_curves, score_curve
from sparring.sweep.report.format import SweepReport
from sparring.sweep.report.plot import plot
from sparring.sweep.report.tables import ReportTable, cautions, tables, verdict

STYLE = """
:root { color-scheme: light dark; --line: #8884; --ink: #2f6fde; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 900px; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin-bottom: 0; } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; }
.verdict { font-size: 1.15rem; border-left: 4px solid var(--ink); padding-left: .8rem; }
.quiet { opacity: .7; font-size: .9rem; } .scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .3rem .8rem; text-align: right; border-bottom: 1px solid var(--line); }
tr > :first-child { text-align: left; padding-left: 0; } tr.best { font-weight: 600; }
td[data-label="call"] { white-space: normal; text-align: left; min-width: 16rem; }
td:first-child { position: sticky; left: 0; background: Canvas; }
@media (max-width: 700px), (max-height: 500px) {
  table, tbody { display: block; white-space: normal; } tr:has(th) { display: none; }
  tr { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; padding: .5rem 0;
    border-bottom: 1px solid var(--line); }
  td { padding: 0; border: 0; text-align: left; } td:first-child { width: 100%; font-weight: 600; }
  td + td::before { content: attr(data-label); display: block; opacity: .7; font-size: .8rem; }
}
svg { width: 100%; min-width: 560px; } svg text { fill: currentColor; font-size: 13px; }
.grid { stroke: var(--line); } .floor { stroke: #c60; stroke-dasharray: 6 4; }
.data { stroke: var(--ink); stroke-width: 2; fill: none; } circle { fill: var(--ink); }
"""
METHOD = (
    "A score is the mean over tasks of each task's mean. Intervals are 95%, with the "
    "task as the unit. A difference is paired by task, and is called real if it holds at 5% after "
    "allowing for the number of comparisons."
)


def page(report: SweepReport) -> str:
    best = report["tied_for_best"] or ([report["best"]] if report["best"] else [])
    shown = [_table(table, best) for table in tables(report)]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Sparring sweep</title><style>{STYLE}</style><h1>Sparring sweep</h1>",
        f'<p class="quiet">{escape(report["output"])}: {counted(report["tasks"], "task")}</p>',
        f'<p class="verdict">{escape(verdict(report))}</p>',
        f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in cautions(report))}</ul>",
        *(plot(report, curve) for curve in (score_curve(report), *game_curves(report))),
        *shown[:1],
        *(plot(report, curve) for curve in behaviour_curves(report) if len(curve["points"]) > 1),
        *shown[1:],
        f'<p class="quiet">{METHOD}</p></html>',
    ]
    return "\n".join(parts)


def _table(table: ReportTable, best: list[str]) -> str:
    def row(cells: list[str]) -> str:
        opening = '<tr class="best">' if cells[0] in best else "<tr>"
        labelled = (
            f'<td data-label="{escape(label)}">{escape(cell)}</td>'
            for label, cell in zip(table.header, cells, strict=True)
        )
        return f"{opening}{''.join(labelled)}</tr>"

    headings = "".join(f"<th>{escape(label)}</th>" for label in table.header)
    rows = f"<tr>{headings}</tr>{''.join(map(row, table.rows))}"
    return f'<h2>{escape(table.title)}</h2><div class="scroll"><table>{rows}</table></div>'
