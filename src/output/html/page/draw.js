// Elements, numbers and axes. Text goes in as text nodes alone, so that no name can become markup.

/**
 * Where the chart lies, in pixels, and the time that it shows.
 * @typedef {{left: number, right: number, view: Interval}} Frame
 */

/** @param {string} id */
function byId(id) {
    const element = document.getElementById(id);

    if (!element) throw new Error(`no element ${id}`);
    return element;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function html(tag, className, ...children) {
    const element = document.createElement(tag);

    element.className = className;
    element.append(...children);
    return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);

    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
    element.append(...children);
    return element;
}

/**
 * @param {string} colour
 * @param {string} name
 */
function keyed(colour, name) {
    return html("span", "", html("i", `swatch ${colour}`), name);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
function clamp(value, low, high) {
    return Math.max(low, Math.min(value, high));
}

/**
 * @param {Frame} frame
 * @param {number} time  One out of view is put at the edge.
 */
function xAt({ left, right, view }, time) {
    const part = clamp((time - view.from) / (view.to - view.from), 0, 1);

    return Math.round((left + part * (right - left)) * 100) / 100;
}

/**
 * @param {Frame} frame
 * @param {number} x
 */
function timeAt({ left, right, view }, x) {
    return view.from + clamp((x - left) / (right - left), 0, 1) * (view.to - view.from);
}

/**
 * @param {number} left
 * @param {number} right
 * @param {number} top
 * @param {number} bottom
 */
function box(left, right, top, bottom) {
    return `M${left} ${top}H${right}V${bottom}H${left}Z`;
}

/**
 * @typedef {Frame & {top: number, bottom: number, columns: Interval[]}} Place
 * @typedef {Place & {least: number, most: number}} Panel
 */

/**
 * @param {Panel} panel
 * @param {number} value
 */
function yAt({ top, bottom, least, most }, value) {
    return Math.round((bottom - ((value - least) / (most - least)) * (bottom - top)) * 10) / 10;
}

/**
 * A staircase over the columns, broken where a value is NaN. With `floor`, the area down to that.
 * @param {Panel} panel
 * @param {number[]} values
 * @param {number[]} [floor]
 */
function staircase(panel, values, floor) {
    let path = "";
    let back = "";

    panel.columns.forEach((column, i) => {
        if (Number.isNaN(values[i])) return;

        const left = xAt(panel, column.from);
        const begins = Number.isNaN(values[i - 1] ?? NaN);

        path += `${begins ? `M${left} ` : "V"}${yAt(panel, values[i])}H${xAt(panel, column.to)}`;
        if (!floor) return;
        back = `V${yAt(panel, floor[i])}H${left}${begins ? "Z" : back}`;
        if (Number.isNaN(values[i + 1] ?? NaN)) path += back;
    });
    return path;
}

/**
 * With as many decimals as it takes to tell two values `step` apart.
 * @param {number} value
 * @param {number} step
 */
function fixed(value, step) {
    return value.toFixed(clamp(Math.ceil(-Math.log10(step) - 1e-9), 0, 9));
}

/** @param {number} value */
function threeDigits(value) {
    return Math.abs(value) >= 999.5 ? value.toFixed(0) : `${Number(value.toPrecision(3))}`;
}

/**
 * @param {number} watts
 * @returns {[string, number]}
 */
function wattsUnit(watts) {
    if (watts >= 1e6) return ["MW", 1e6];
    return watts >= 1e4 ? ["kW", 1e3] : ["W", 1];
}

/**
 * @param {number} value
 * @param {string} unit
 */
function quantity(value, unit) {
    if (unit === "W") return `${threeDigits(value / wattsUnit(value)[1])} ${wattsUnit(value)[0]}`;

    const power = /^B(\/s)?$/.test(unit)
        ? clamp(Math.floor(Math.log2(Math.abs(value)) / 10), 0, 4)
        : 0;

    return `${threeDigits(value / 1024 ** power)} ${["", "Ki", "Mi", "Gi", "Ti"][power]}${unit}`;
}

/**
 * @param {number} joules
 * @returns {[string, number]}
 */
function joulesUnit(joules) {
    const power = clamp(Math.floor(Math.log10(Math.abs(joules) || 1) / 3), -2, 4);

    return [`${["µ", "m", "", "k", "M", "G", "T"][power + 2]}J`, 1000 ** power];
}

/** @param {number} joules */
function joulesText(joules) {
    const [unit, size] = joulesUnit(joules);

    return quantity(joules / size, unit);
}

/**
 * As hours, minutes and seconds, in which two moments `step` apart differ.
 * @param {number} seconds
 * @param {number} step
 */
function clockText(seconds, step) {
    const [whole, fraction] = fixed(Math.abs(seconds), step).split(".");
    const [minute, second] = [Number(whole) / 60, Number(whole)].map((count) =>
        `${Math.floor(count) % 60}`.padStart(2, "0"),
    );

    return `${Math.floor(Number(whole) / 3600)}:${minute}:${second}${fraction ? `.${fraction}` : ""}`;
}

/**
 * @param {number} seconds  Since the run began.
 * @param {number} step
 */
function momentText(seconds, step) {
    if (seconds < 3600) return `${fixed(seconds, step)} s`;
    return `${clockText(seconds, step).replace(":", " h ").replace(":", " min ")} s`;
}

/** @param {number} seconds */
function lengthText(seconds) {
    if (seconds >= 3600) return quantity(seconds / 3600, "h");
    if (seconds >= 600) return quantity(seconds / 60, "min");
    if (seconds >= 1) return quantity(seconds, "s");
    return seconds >= 1e-3 ? quantity(seconds * 1e3, "ms") : quantity(seconds * 1e6, "µs");
}

/**
 * Round values from `low` to `high`, at most about `most` of them.
 * @param {number} low
 * @param {number} high
 * @param {number} most
 */
function ticks(low, high, most) {
    const least = (high - low) / most;
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
    const values = [];

    for (let i = Math.ceil(low / step - 1e-9); i * step <= high + 1e-9 * step; i++)
        values.push({ value: i * step, label: fixed(Math.abs(i * step), step) });
    return values;
}

/**
 * Late in a long run, a short stretch is told by the clock.
 * @param {Interval} view
 * @param {number} pixels
 */
function timeTicks({ from, to }, pixels) {
    /** @type {(unit: string, seconds: number) => {unit: string, marks: ReturnType<typeof ticks>}} */
    const counted = (unit, seconds) => ({
        unit,
        marks: ticks(from / seconds, to / seconds, Math.max(pixels / 75, 3)).map((tick) => ({
            ...tick,
            value: tick.value * seconds,
        })),
    });

    if (to - from > 2 * 3600) return counted("h", 3600);
    if (to <= 3600 && to - from > 20 * 60) return counted("min", 60);
    if (to <= 3600) return to < 1 ? counted("ms", 1e-3) : counted("s", 1);

    const most = Math.max(pixels / (to - from < 10 ? 130 : 90), 2);
    const scale = (to - from) / most > 20 ? 60 : 1;
    const marks = ticks(from / scale, to / scale, most).map(({ value, label }) => ({
        value: value * scale,
        label: clockText(
            value * scale,
            0.1 ** (scale > 1 ? 0 : (label.split(".")[1]?.length ?? 0)),
        ),
    }));

    return { unit: "h:min:s", marks };
}

const TIME_AXIS_HEIGHT = 36;

/**
 * @param {Frame} frame
 * @param {number} y
 */
function drawTimeAxis(frame, y) {
    const { left, right, view } = frame;
    const { unit, marks } = timeTicks(view, right - left);
    const axis = svg("g", { id: "time-axis", "text-anchor": "middle" });
    let d = `M${left} ${y}H${right}`;

    for (const tick of marks) {
        const x = xAt(frame, tick.value);
        // The last label must stay on the page.
        const middle = Math.min(x, right + 14 - 3.7 * tick.label.length);

        d += `M${x} ${y}v4`;
        axis.append(svg("text", { x: middle, y: y + 17 }, tick.label));
    }
    axis.append(
        svg("path", { class: "axis", d }),
        svg("text", { x: (left + right) / 2, y: y + 32 }, `Time (${unit})`),
    );
    return axis;
}
