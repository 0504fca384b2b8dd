// The upper panel: stacked power, with peaks, gaps and the lines that are switched on.

const DASHES = ["5 3", "1.5 2.5", "9 3 2 3", "12 4"];

/**
 * @param {string} id
 * @param {string} className
 * @param {number} angle
 */
function hatch(id, className, angle) {
    const size = { width: 6, height: 6 };
    const placing = { patternUnits: "userSpaceOnUse", patternTransform: `rotate(${angle})` };

    return svg(
        "pattern",
        { id, class: className, ...size, ...placing },
        svg("rect", { ...size, fill: "none" }),
        svg("path", { d: "M3 0V6" }),
    );
}

/** @param {Panel} panel */
function drawPowerAxis(panel) {
    const { left, right, top, bottom, most } = panel;
    const [unit, size] = wattsUnit(most);
    const name = total?.estimated ? "Estimated power" : "Power";
    const turned = `translate(11 ${(top + bottom) / 2}) rotate(-90)`;
    const axis = svg("g", { id: "power-axis", "text-anchor": "end" });

    for (const tick of ticks(0, most / size, 7)) {
        const y = yAt(panel, tick.value * size);

        axis.append(
            svg("path", { class: "grid", d: `M${left} ${y}H${right}` }),
            svg("text", { x: left - 6, y: y + 4 }, tick.label),
        );
    }
    axis.append(svg("text", { transform: turned, "text-anchor": "middle" }, `${name} (${unit})`));
    return axis;
}

/**
 * Sensors lag each other, so for a moment the parts may exceed the node, and `other` fall below 0.
 * @param {Series} series
 * @param {Interval} column
 */
function heightOf(series, column) {
    return Math.max(readingOf(series, column).mean, 0);
}

/** @param {Panel} panel */
function drawStack(panel) {
    const readings = panel.columns.map(totalOf);
    const totals = readings.map(({ mean }) => mean);
    const group = svg("g", { id: "stack" });
    let floor = panel.columns.map(() => 0);

    for (const series of stack) {
        const below = floor;
        const tops = panel.columns.map((column, i) => below[i] + heightOf(series, column));
        const d = staircase(panel, tops, below);

        group.append(svg("path", { class: `area ${series.colour}`, d }));
        floor = tops.map((top, i) => (Number.isNaN(top) ? below[i] : top));
    }
    group.append(
        svg("path", { class: "peaks", d: staircase(panel, spikesOf(readings), totals) }),
        svg("path", { class: "total", d: staircase(panel, totals) }),
    );
    return group;
}

/** @param {{mean: number, peak: number}} reading */
function hasPeak({ mean, peak }) {
    return peak > 1.02 * mean;
}

/**
 * A column that only straddles a change of power has the higher side as its peak: that is no spike.
 * @param {Reading[]} readings  Of neighbouring columns.
 */
function spikesOf(readings) {
    return readings.map(({ peak }, i) => {
        const around = readings.slice(Math.max(i - 1, 0), i + 2).map(({ mean }) => mean || 0);

        return hasPeak({ mean: Math.max(...around), peak }) ? peak : NaN;
    });
}

/** @param {Interval} column */
function hasGap(column) {
    return stack.some((series) => readingOf(series, column).gap);
}

/** @param {Panel} panel */
function drawGaps(panel) {
    const tops = panel.columns.map((column) => (hasGap(column) ? panel.most : NaN));
    const floor = tops.map(() => 0);

    return svg("path", { class: "gap", d: staircase(panel, tops, floor) });
}

/**
 * @param {Panel} panel
 * @param {Series} series
 * @param {number} index  Among the lines on show, which get different dashes and label places.
 */
function drawLine(panel, series, index) {
    const watts = panel.columns.map((column) => readingOf(series, column).mean);
    const d = staircase(panel, watts);
    const labelled = Math.floor(watts.length * (0.92 - 0.13 * (index % 7)));
    const x = xAt(panel, panel.columns[labelled].from);
    const y = yAt(panel, watts[labelled] || 0) - 6;
    const anchor = x > (panel.left + panel.right) / 2 ? "end" : "start";

    return svg(
        "g",
        {},
        svg("path", { class: "halo", d }),
        svg("path", { class: "line", d, "stroke-dasharray": DASHES[index % DASHES.length] }),
        svg("text", { class: "line-label", x, y, "text-anchor": anchor }, series.name),
    );
}

/**
 * @param {Place} place
 * @param {Series[]} shownLines
 */
function drawPower(place, shownLines) {
    let highest = 0;

    for (const column of place.columns) {
        const stacked = stack.reduce((sum, part) => sum + (heightOf(part, column) || 0), 0);
        const lined = shownLines.map((series) => readingOf(series, column).mean || 0);

        highest = Math.max(highest, totalOf(column).peak || 0, stacked, ...lined);
    }

    const panel = { ...place, least: 0, most: 1.06 * highest || 1 };

    return svg(
        "g",
        {},
        svg("defs", {}, hatch("gap-hatch", "", -45), hatch("estimate-hatch", "estimate", 45)),
        drawPowerAxis(panel),
        drawStack(panel),
        drawGaps(panel),
        ...shownLines.map((series, index) => drawLine(panel, series, index)),
    );
}
