// Joules that the page works out itself, with the least and the most that they can be.

/** @typedef {{joules: number, low: number, high: number}} Bounded */

/**
 * @param {number} joules
 * @returns {Bounded}
 */
function unbounded(joules) {
    return { joules, low: 0, high: Infinity };
}

/**
 * @param {Bounded[]} parts
 * @returns {Bounded}
 */
function sumOf(parts) {
    const sum = { joules: 0, low: 0, high: 0 };

    for (const { joules, low, high } of parts) {
        sum.joules += joules;
        sum.low += low;
        sum.high += high;
    }
    return sum;
}

/**
 * @param {Bounded} figure
 * @param {number} low
 * @param {number} high
 */
function confine(figure, low, high) {
    figure.low = clamp(low, figure.low, figure.joules);
    figure.high = Math.max(Math.min(high, figure.high), figure.joules);
}

/**
 * Parts that add up to a whole confine it, and it confines each by what the others leave.
 * @param {Bounded} whole
 * @param {Bounded[]} parts
 */
function reconcile(whole, parts) {
    const { low } = sumOf(parts);

    for (const part of parts) confine(part, 0, whole.high - (low - part.low));

    const { high } = sumOf(parts);

    confine(whole, low, high);
    if (high < Infinity)
        for (const part of parts) confine(part, whole.low - (high - part.high), Infinity);
}

/**
 * As "412 ± 9 J", or where one side is much longer, as "12 J (0 to 20)". It rounds outwards.
 * @param {Bounded} figure
 * @param {boolean} estimated
 */
function boundedText({ joules, low, high }, estimated) {
    const about = estimated ? "~" : "";

    if (!(high > 0 && high < Infinity)) return about + joulesText(joules);

    const [unit, size] = joulesUnit(joules || high);
    const [shorter, longer] = [joules - low, high - joules].sort((a, b) => a - b);
    /** @type {(value: number) => number} */
    const firstDigit = (value) => 10 ** Math.floor(Math.log10(value));
    const digit = firstDigit(joules || high);
    const step = clamp(firstDigit(longer) / 10, digit / 100, digit);
    /** @type {(steps: number) => string} */
    const text = (steps) => fixed((steps * step) / size, step / size);
    const middle = Math.round(joules / step);
    const [least, most] = [Math.floor(low / step), Math.ceil(high / step)];

    if (estimated || longer > 1.5 * shorter)
        return `${about}${text(middle)} ${unit} (${text(least)} to ${text(most)})`;
    return `${text(middle)} ± ${text(Math.max(middle - least, most - middle))} ${unit}`;
}

/**
 * With its exact value for programs, as the tables have it.
 * @param {Bounded} figure
 * @param {boolean} estimated
 */
function boundedFigure(figure, estimated) {
    const data = html("data", estimated ? "caution" : "", boundedText(figure, estimated));

    data.setAttribute("value", `${figure.joules}`);
    return html("strong", "", data);
}
