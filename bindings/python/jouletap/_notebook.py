"""Results as HTML, for notebooks. Colours come from the notebook's own theme."""

import math
from collections.abc import Iterator
from html import escape

from ._results import Energy, Result

LEFT = 'style="text-align:left;white-space:pre"'
BAR = '<div style="height:.7em;width:{:.1f}em;background:currentColor;opacity:.35"></div>'
BAR_EMS = 8


def figure(energy: Energy) -> tuple[str, str, str]:
    """Joules, their bound and watts, each ending at the digit where the bound does."""
    if math.isnan(energy.joules):
        return "unknown", "", ""
    mark = "~" if "estimated" in energy.flags else ""
    if not 0 < energy.plus_minus < math.inf:
        return f"{mark}{energy.joules:.4g} J", "", f"{mark}{energy.watts:.4g} W"

    def to_bound(value: float, bound: float) -> str:
        return f"{value:,.{max(0, -math.floor(math.log10(bound / 2)))}f}"

    bound, interval = energy.plus_minus, f"± {to_bound(energy.plus_minus, energy.plus_minus)}"
    below = energy.joules - energy.low
    if mark and below > 0 and not math.isclose(below, bound, rel_tol=1e-3):
        bound = max(min(below, energy.low), below / 5)
        high = to_bound(energy.high, max(bound, energy.plus_minus / 10))
        interval = f"({to_bound(energy.low, bound)} to {high})"
    watts = ""
    if energy.joules > bound and energy.watts > 0:
        watts = f"{mark}{to_bound(energy.watts, bound * energy.watts / energy.joules)} W"
    return f"{mark}{to_bound(energy.joules, bound)} J", interval, watts


def row(label: str, energy: Energy, total: float, note: str = "") -> str:
    part = energy.joules / total if total > 0 else math.nan
    bar = "" if math.isnan(part) else BAR.format(BAR_EMS * min(part, 1))
    numbers = "".join(f'<td style="text-align:right">{text}</td>' for text in figure(energy))
    notes = escape(", ".join(filter(None, [note, *sorted(energy.flags)])))
    return f"<tr><td {LEFT}>{escape(label)}</td>{numbers}<td>{bar}</td><td {LEFT}>{notes}</td></tr>"


def heading(text: str) -> str:
    return f'<tr><th colspan="6" {LEFT}>{escape(text)}</th></tr>'


def cost_and_share(result: Result) -> Iterator[str]:
    if cost := result.cost:
        amounts = (
            (cost.kwh, cost.kwh_plus_minus, "kWh"),
            (cost.money, cost.money_plus_minus, cost.currency or "in money"),
            (cost.gco2e, cost.gco2e_plus_minus, "gCO2e"),
        )
        known = [f"{x:.3g} ± {bound:.2g} {unit}" for x, bound, unit in amounts if not math.isnan(x)]
        yield "Cost: " + ", ".join(known + sorted(cost.flags))
    if share := result.share:
        idle = ", with idle power" if share.includes_idle else ""
        yield f"This process's share, by a model: ~{share.joules:.3g} J{idle}"


def table(result: Result) -> str:
    total = result.total.joules
    rows = [
        heading(f"Energy of the whole machine in {result.seconds:.4g} s"),
        row("total", result.total, total, " + ".join(result.json["total"]["covers"])),
    ]
    for name, energy in result.domains.items():
        rows.append(row("    " * name.count("/") + name, energy, total))
    if result.regions:
        rows.append(heading("Regions"))
    for name, region in result.regions.items():
        note = f"{region.calls:,} call{'' if region.calls == 1 else 's'}"
        if region.unit is not None:
            note += f", {region.joules_per_unit:.3g} ± {region.per_unit_plus_minus:.2g}"
            note += f" J/{region.unit}"
        rows.append(row("    " * region.depth + name, region, total, note))
    notes = "".join(
        f"<p>{escape(note)}</p>" for note in [*cost_and_share(result), *result.warnings]
    )
    return f"<table>{''.join(rows)}</table>{notes}"


def framed(page: str) -> str:
    """A whole page, kept apart from the notebook's styles and scripts."""
    style = "width:100%;height:48em;border:0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'
