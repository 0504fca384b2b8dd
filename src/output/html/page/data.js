// The timeline as chart_data.c writes it, and its reduction to what a screen can show.

/**
 * All times are seconds since the run began.
 * @typedef {{from: number, to: number}} Interval
 * @typedef {{from: number, binSeconds: number, binCount: number}} Axis
 */

/**
 * @typedef {object} Errors
 * @property {number} seconds  Energy may be drawn this far from its true time.
 * @property {number} below  With `above`, the bound of the joules of all the time.
 * @property {number} above
 * @property {number} modelled  So many of those joules are an estimate.
 */

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {"stack" | "total" | "line" | "log" | "level"} role  A level has a strip of its own.
 * @property {string} colour  Class names.
 * @property {string} unit
 * @property {boolean} estimated
 * @property {Errors} [errors]
 * @property {Axis} axis
 * @property {number[]} runs  Of equal bins: how many, mean, peak or 0, per cent not measured.
 */

/**
 * A region is known by its place in `names`, and those that have none by -1.
 * @typedef {object} Regions
 * @property {[string, number, string][]} names  Name, depth and colour, in the order of the tree.
 * @property {Axis} axis
 * @property {number[][]} shares  For each bin: region, thousandths, region, thousandths...
 * @property {string[]} lanes  What to write beside each row of slices.
 * @property {number[]} slices  Region, lane, and in nanoseconds its begin and length; and so on.
 * @property {boolean} crowded  There is a trace, but with too much in it to draw.
 */

/**
 * @typedef {object} Reading
 * @property {number} mean  Over what was measured; NaN if nothing was.
 * @property {number} peak
 * @property {boolean} gap  Some of the time was not measured.
 */

/**
 * A job's nodes. A row is those from `first` to `last`, with the mean power of one in each bin.
 * @typedef {{first: string, last: string, watts: (number | null)[]}} HeatRow
 * @typedef {{axis: Axis, nodesPerRow: number, rows: HeatRow[]}} Heat
 */

/**
 * The GPUs' streams, whose kernels are given as regions are.
 * @typedef {{label: string, axis: Axis, shares: number[][], slices: number[]}} Stream
 * @typedef {{names: Regions["names"], crowded: boolean, lanes: Stream[]}} Streams
 */

/**
 * @typedef {{regions: Regions | null, streams: Streams | null, heat: Heat | null}} Panels
 * @type {Interval & Panels & {axis: Axis, series: Series[]}}
 */
const timeline = JSON.parse(document.getElementById("data")?.textContent ?? "");

const total = timeline.series.find(({ role }) => role === "total");
const stack = timeline.series.filter(({ role }) => role === "stack");
const lines = timeline.series.filter(({ role }) => role === "line" || role === "log");
const levels = timeline.series.filter(({ role }) => role === "level");

/** @type {Reading} */
const UNKNOWN = { mean: NaN, peak: NaN, gap: true };

/** @param {Series} series */
function expand({ runs, axis }) {
    const [mean, peak, measured] = [0, 1, 2].map(() => new Float64Array(axis.binCount));

    for (let i = 0, bin = 0; i < runs.length; bin += runs[i], i += 4) {
        mean.fill(runs[i + 1], bin, bin + runs[i]);
        peak.fill(runs[i + 2] || runs[i + 1], bin, bin + runs[i]);
        measured.fill(1 - runs[i + 3] / 100, bin, bin + runs[i]);
    }
    return { mean, peak, measured };
}

const expanded = new Map(timeline.series.map((series) => [series, expand(series)]));

/**
 * The bins that the interval touches.
 * @param {Axis} axis
 * @param {Interval} interval
 */
function binsIn({ from, binSeconds, binCount }, interval) {
    const slack = 1e-3;

    return {
        first: Math.max(Math.floor((interval.from - from) / binSeconds + slack), 0),
        end: Math.min(Math.ceil((interval.to - from) / binSeconds - slack), binCount),
    };
}

/**
 * @param {Series | undefined} series
 * @param {Interval} interval
 * @returns {Reading}
 */
function readingOf(series, interval) {
    const bins = series && expanded.get(series);

    if (!series || !bins) return UNKNOWN;

    const { first, end } = binsIn(series.axis, interval);
    let [sum, weight, peak] = [0, 0, -Infinity];

    for (let bin = first; bin < end; bin++) {
        sum += bins.mean[bin] * bins.measured[bin];
        weight += bins.measured[bin];
        peak = Math.max(peak, bins.peak[bin]);
    }
    return weight > 0 ? { mean: sum / weight, peak, gap: weight < end - first } : UNKNOWN;
}

/**
 * Of the time that was measured. A bin at an edge counts by its part inside.
 * @param {Series} series
 * @param {Interval} interval
 */
function joulesOf(series, { from, to }) {
    const { axis } = series;
    const bins = expanded.get(series);
    let joules = 0;

    for (let bin = 0; bins && bin < axis.binCount; bin++) {
        const begin = axis.from + bin * axis.binSeconds;
        const seconds = Math.min(to, begin + axis.binSeconds) - Math.max(from, begin);

        if (seconds > 0) joules += bins.mean[bin] * bins.measured[bin] * seconds;
    }
    return joules;
}

/**
 * Energy never falls, so the truth lies between the joules of a shorter and of a longer interval.
 * Any part may have all the error of the whole, but a model errs in proportion.
 * @param {Series} series
 * @param {Interval} interval
 * @returns {Bounded}
 */
function energyOf(series, interval) {
    const joules = joulesOf(series, interval);

    if (!series.errors) return unbounded(joules);

    const { seconds, below, above, modelled } = series.errors;
    const blur = seconds + series.axis.binSeconds;
    const [least, most] = [-blur, blur].map((more) =>
        joulesOf(series, {
            from: interval.from - (interval.from > timeline.from ? more : 0),
            to: interval.to + (interval.to < timeline.to ? more : 0),
        }),
    );
    /** @type {(part: number) => number} */
    const weight = (part) => (modelled > 0 ? Math.min(part / modelled, 1) : 1);
    const rounding = 5e-4 * most;

    return {
        joules,
        low: Math.max(least - weight(least) * below - rounding, 0),
        high: most + weight(most) * above + rounding,
    };
}

/**
 * Unknown while any of its parts is, where the recording has the sum of the others.
 * @param {Interval} interval
 * @returns {Reading}
 */
function totalOf(interval) {
    const reading = readingOf(total, interval);

    if (stack.some(({ name }) => name === "other")) return reading;

    const parts = stack.map((series) => readingOf(series, interval));

    if (parts.some(({ mean }) => Number.isNaN(mean))) return UNKNOWN;
    return { ...reading, gap: reading.gap || parts.some(({ gap }) => gap) };
}

/**
 * Splits the view into at most about `most` columns of whole bins, which stay put while panning.
 * @param {Axis} axis
 * @param {Interval} view
 * @param {number} most
 * @returns {Interval[]}
 */
function columnsIn(axis, view, most) {
    const size = Math.ceil((view.to - view.from) / axis.binSeconds / most);
    const { first, end } = binsIn(axis, view);
    const columns = [];

    for (let bin = first - (first % size); bin < end; bin += size) {
        const from = axis.from + bin * axis.binSeconds;

        columns.push({ from, to: from + size * axis.binSeconds });
    }
    return columns;
}
