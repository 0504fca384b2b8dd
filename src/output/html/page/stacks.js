// A profile's functions and stacks, as flames.c writes them.

/**
 * @typedef {object} ProfiledFunction
 * @property {string} name
 * @property {HTMLElement} element  Its row in the table, or an item of the list of processes.
 * @property {boolean} found  By the search.
 */

/**
 * A function, as reached through one chain of callers.
 * @typedef {object} Flame
 * @property {ProfiledFunction} callee
 * @property {Flame | null} caller
 * @property {Flame[]} calls  The largest first.
 * @property {number} depth
 * @property {number} joules  With what it calls, as are `seconds` and `watts`.
 * @property {number} selfJoules
 * @property {number} seconds
 * @property {number} watts
 * @property {number} heat
 */

/**
 * A stack is its caller and its function, both counted from 1, and then the figures of a Flame.
 * `whole` is false if small stacks are left out. At first `levels` are drawn, or all if that is 0.
 * @type {{joules: number, estimated: boolean, whole: boolean, levels: number, stacks: number[][]}}
 */
const profile = JSON.parse(document.getElementById("stacks")?.textContent ?? '{"stacks": []}');

/** @type {ProfiledFunction[]} */
const functions = [...document.querySelectorAll("#profile tbody tr, #processes li")]
    .sort((a, b) => Number(a.matches("li")) - Number(b.matches("li")))
    .map((element) => ({
        name: element.firstChild?.textContent ?? "",
        element: /** @type {HTMLElement} */ (element),
        found: false,
    }));

/** Returns the frame above all processes. */
function growFlames() {
    const callee = { name: "all that was sampled", element: html("li", ""), found: false };
    const none = { joules: 0, selfJoules: 0, seconds: 0, watts: 0, heat: -1 };
    /** @type {Flame[]} */
    const flames = [{ callee, caller: null, calls: [], depth: 0, ...none }];

    for (const [above, number, joules, selfJoules, seconds, watts, heat] of profile.stacks) {
        const caller = flames[above];
        const place = { callee: functions[number - 1], caller, calls: [], depth: caller.depth + 1 };

        flames.push({ ...place, joules, selfJoules, seconds, watts, heat });
        caller.calls.push(flames[flames.length - 1]);
    }
    for (const { calls } of flames) calls.sort((a, b) => b.joules - a.joules);
    for (const { joules, seconds } of flames[0].calls) {
        flames[0].joules += joules;
        flames[0].seconds += seconds;
    }
    return flames[0];
}

const allFlames = growFlames();

/**
 * Of the functions that were found, with what they call. One that calls another counts once.
 * @param {Flame} flame
 * @returns {number}
 */
function foundJoules({ callee, joules, calls }) {
    return callee.found ? joules : calls.reduce((sum, call) => sum + foundJoules(call), 0);
}

/** @param {number} joules */
function profiledEnergy(joules) {
    const percent = ((100 * joules) / profile.joules).toFixed(1);

    return `${profile.estimated ? "~" : ""}${joulesText(joules)} (${percent} %)`;
}

/**
 * @param {HTMLElement} row
 * @param {string} heading
 */
function cellUnder(row, heading) {
    return row.querySelector(`td[data-label="${heading}"]`);
}
