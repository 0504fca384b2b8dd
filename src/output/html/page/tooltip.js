// What the pointer is over, in figures.

/**
 * @param {Series} series
 * @param {Reading} reading
 */
function readingRow({ name, role, colour, unit, estimated }, reading) {
    const known = !Number.isNaN(reading.mean);
    const about = estimated ? "~" : "";
    const remarks = [
        hasPeak(reading) ? `peak ${about}${quantity(reading.peak, unit)}` : "",
        known && reading.gap ? "with a gap" : "",
    ];

    return html(
        "tr",
        role,
        html("th", "", keyed(colour, name)),
        html(
            "td",
            known ? "" : "caution",
            known ? about + quantity(reading.mean, unit) : "not measured",
        ),
        html("td", "bound", remarks.filter(Boolean).join(", ")),
    );
}

/**
 * @param {Interval} column
 * @param {Series[]} shownLines
 */
function readingTable(column, shownLines) {
    const rows = [...[...stack].reverse(), ...shownLines, ...levels].map((series) =>
        readingRow(series, readingOf(series, column)),
    );

    if (total && stack.length !== 1) rows.unshift(readingRow(total, totalOf(column)));
    return html("table", "", ...rows);
}

/** @param {RegionRow[]} rows */
function regionTable(rows) {
    return html(
        "table",
        "",
        ...rows.map(({ colour, name, value }) =>
            html("tr", "", html("th", "", keyed(colour, name)), html("td", "", value)),
        ),
    );
}

/**
 * @param {Place} frame
 * @param {number} x
 * @param {number} y
 * @param {Series[]} shownLines
 */
function showTooltip(frame, x, y, shownLines) {
    const tooltip = byId("tooltip");
    const time = timeAt(frame, x);
    const column =
        frame.columns.find(({ to }) => to >= time) ?? frame.columns[frame.columns.length - 1];
    const regionRows = [
        ...(timeline.regions ? regionsAt(timeline.regions, frame, time) : []),
        ...kernelsAt(frame, time),
        ...(timeline.heat ? heatAt(timeline.heat, time, y) : []),
    ];

    tooltip.replaceChildren(
        html(
            "p",
            "faint",
            `at ${momentText(time, timeAt(frame, frame.left + 1) - frame.view.from)}`,
        ),
        readingTable(column, shownLines),
        ...(regionRows.length > 0 ? [regionTable(regionRows)] : []),
    );
    tooltip.hidden = false;

    const width = tooltip.offsetWidth;

    tooltip.style.left = `${Math.max(x + 14 + width > frame.right ? x - 14 - width : x + 14, 0)}px`;
}
