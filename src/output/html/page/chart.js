// Puts the panels together, for the time in view.

const chart = byId("chart");
const overlay = svg("g", { id: "overlay" });

/** @type {Interval} */
const everything = { from: timeline.from, to: timeline.to };

/** @type {Place} */
const plot = {
    left: Math.max(timeline.heat ? 78 : 56, ...streams.map(({ label }) => 7 * label.length)),
    right: 0,
    top: 8,
    bottom: 0,
    view: everything,
    columns: [],
};

/** A log was asked for. With nothing to stack, the lines are all there is to see. */
const linesOn = new Set(lines.filter(({ role }) => role === "log" || stack.length === 0));

function shownLines() {
    return lines.filter((series) => linesOn.has(series));
}

/** @param {Series} series */
function lineSwitch(series) {
    const button = html("button", "", series.name);

    button.setAttribute("aria-pressed", `${linesOn.has(series)}`);
    button.addEventListener("click", () => {
        if (!linesOn.delete(series)) linesOn.add(series);
        button.setAttribute("aria-pressed", `${linesOn.has(series)}`);
        drawChart();
    });
    return button;
}

function drawLegend() {
    const { columns } = plot;
    const keys = stack.map(({ colour, name }) => keyed(colour, name));

    if (spikesOf(columns.map(totalOf)).some(Boolean)) keys.push(keyed("peaks", "highest reading"));
    if (columns.some(hasGap) || timeline.heat?.rows.some(({ watts }) => watts.includes(null)))
        keys.push(keyed("gap", timeline.heat ? "not measured" : "a part not measured"));
    byId("keys").replaceChildren(...keys);
}

function drawSwitches() {
    if (lines.length > 0)
        byId("lines").append(html("span", "faint", "As a line:"), ...lines.map(lineSwitch));
}

/** @param {Series} series */
function energyInView(series) {
    const { from, to } = plot.view;
    const { mean, gap } = readingOf(series, plot.view);
    const gaps = gap || (series === total && hasGap(plot.view)) ? ", without the gaps" : "";

    if (Number.isNaN(mean)) return [`${series.name} was not measured. `];
    return [
        series === total ? "" : `${series.name} `,
        boundedFigure(energyOf(series, plot.view), series.estimated),
        ` in ${lengthText(to - from)}${gaps}. `,
    ];
}

function drawHint() {
    const { from, to } = plot.view;
    const zoomed = plot.view !== everything;
    const [unit, size] = to > 3600 ? ["h", 3600] : ["s", 1];
    const [begin, end] = [from, to].map((time) => fixed(time / size, (to - from) / size / 500));
    const figures = [...(total ? [total] : []), ...shownLines()].flatMap(energyInView);

    byId("in-view").replaceChildren(...(zoomed && figures.length ? ["In view: ", ...figures] : []));
    byId("hint").replaceChildren(
        ...(zoomed
            ? [
                  "The tables still cover all the time. For a finer report of this part, ",
                  "run jouletap report with ",
                  html("code", "", `--from ${begin}${unit} --to ${end}${unit}`),
              ]
            : ["Drag, or scroll with Ctrl, to zoom; double-click to reset. Keys: + − ← → 0"]),
    );
    for (const id of ["zoom-out", "reset"]) byId(id).setAttribute("aria-disabled", `${!zoomed}`);
}

function drawChart(width = Math.max(byId("figure").clientWidth, 240)) {
    const { regions, heat } = timeline;

    plot.right = width - 14;
    plot.bottom = plot.top + Math.round((heat ? 0.75 : 1) * clamp(0.27 * width, 180, 260));
    plot.columns = columnsIn(timeline.axis, plot.view, plot.right - plot.left);

    let y = plot.bottom;

    chart.replaceChildren(drawPower(plot, shownLines()));
    if (regions) {
        chart.append(drawRegions(regions, plot, y + 12));
        byId("region-legend").replaceChildren(...regionLegend(regions, plot));
        y += 12 + regionsHeight(regions);
    }
    if (streams.length > 0) {
        chart.append(drawStreams(plot, y + 12));
        y += 12 + streams.length * STREAM_HEIGHT;
    }
    if (heat) {
        chart.append(drawHeat(heat, plot, y + 14));
        byId("region-legend").replaceChildren(...heatLegend(heat));
        y += 14 + heatHeight(heat);
    }
    for (const series of levels) {
        chart.append(drawLevel(series, { ...plot, top: y + 6, bottom: y + 6 + LEVEL_HEIGHT }));
        y += 6 + LEVEL_HEIGHT;
    }
    chart.append(drawTimeAxis(plot, y), overlay);
    chart.setAttribute("viewBox", `0 0 ${width} ${y + TIME_AXIS_HEIGHT}`);
    drawLegend();
    drawHint();
}

/**
 * Shows as near to this stretch as the data allows.
 * @param {number} from
 * @param {number} to
 */
function setView(from, to) {
    const all = everything.to - everything.from;
    const sliced = [timeline.regions, ...streams].some((panel) => panel?.lanes.length);
    const finest = sliced ? 1e-6 : 8 * timeline.axis.binSeconds;
    const length = clamp(to - from, Math.min(finest, all), all);
    const begin = clamp((from + to - length) / 2, everything.from, everything.to - length);

    plot.view = length < all * (1 - 1e-9) ? { from: begin, to: begin + length } : everything;
    drawChart();
}
