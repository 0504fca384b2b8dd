// A profile's functions and stacks, as flames.c writes them.

/**
 * @typedef {object} ProfiledFunction
 * @property {string} name
 * @property {HTMLElement} element  Its row in the table, or an item of the list of processes.
 * @property {boolean} found  By the search.
 * @property {Bounded} [energy]  With what it calls. A process has neither this nor `self`.
 * @property {Bounded} [self]
 */

/**
 * A function, as reached through one chain of callers.
 * @typedef {object} Flame
 * @property {ProfiledFunction} callee
 * @property {Flame | null} caller
 * @property {Flame[]} calls  The largest first.
 * @property {number} depth
 * @property {Bounded} energy  With what it calls, as are `seconds` and `watts`.
 * @property {Bounded} self
 * @property {number} seconds
 * @property {number} watts
 * @property {number} heat
 */

/**
 * @typedef {object} Profile
 * @property {number} joules
 * @property {boolean} estimated
 * @property {boolean} whole  No stack is left out.
 * @property {number} levels  So many are drawn at first, or all if this is 0.
 * @property {Bounded} sampled
 * @property {Bounded[][]} functions  By row: with what it calls, and without.
 * @property {number[][]} stacks  Caller and function, both counted from 1, then a Flame's figures.
 */

/** @type {Profile} */
const profile = JSON.parse(
    document.getElementById("stacks")?.textContent ??
        '{"sampled": {}, "functions": [], "stacks": []}',
);

/** @type {ProfiledFunction[]} */
const functions = [...document.querySelectorAll("#profile tbody tr, #processes li")]
    .sort((a, b) => Number(a.matches("li")) - Number(b.matches("li")))
    .map((element) => ({
        name: element.firstChild?.textContent ?? "",
        element: /** @type {HTMLElement} */ (element),
        found: false,
    }));

profile.functions.forEach(([energy, self], row) => {
    Object.assign(functions[row], { energy, self });
});

/** Returns all frames, callers first. The first is above all processes. */
function growFlames() {
    const callee = { name: "all that was sampled", element: html("li", ""), found: false };
    const none = { energy: sumOf([]), self: sumOf([]), seconds: 0, watts: 0, heat: -1 };
    /** @type {Flame[]} */
    const flames = [{ callee, caller: null, calls: [], depth: 0, ...none }];

    for (const [above, number, joules, selfJoules, seconds, watts, heat] of profile.stacks) {
        const caller = flames[above];
        const place = { callee: functions[number - 1], caller, calls: [], depth: caller.depth + 1 };
        const [energy, self] = [unbounded(joules), unbounded(selfJoules)];

        flames.push({ ...place, energy, self, seconds, watts, heat });
        caller.calls.push(flames[flames.length - 1]);
    }
    for (const { calls } of flames) calls.sort((a, b) => b.energy.joules - a.energy.joules);

    const [top] = flames;

    top.energy = profile.sampled;
    top.seconds = top.calls.reduce((sum, { seconds }) => sum + seconds, 0);
    return flames;
}

/** @param {Flame} flame */
function isRecursive({ callee, caller }) {
    for (let above = caller; above; above = above.caller) if (above.callee === callee) return true;
    return false;
}

/**
 * Only functions have bounds of their own. A frame's follow from the sums that it is in: its
 * function's, its caller's, and that of what it calls.
 * @param {Flame[]} flames
 */
function boundFlames(flames) {
    /** @type {Map<Bounded, Bounded[]>} The parts of each whole. */
    const sums = new Map();

    for (const { energy, self } of functions)
        if (energy && self) sums.set(energy, []).set(self, []);
    for (const flame of flames) {
        const { callee, energy, self, calls } = flame;

        sums.set(energy, [self, ...calls.map((call) => call.energy)]);
        if (callee.self) sums.get(callee.self)?.push(self);
        if (callee.energy && !isRecursive(flame)) sums.get(callee.energy)?.push(energy);
    }
    for (const [whole, parts] of profile.whole ? [] : sums) {
        const leftOut = whole.joules - sumOf(parts).joules;

        if (leftOut > 2e-5 * whole.joules) parts.push(unbounded(leftOut));
    }

    // Down to the leaves, up again, and down once more.
    const down = [...sums];

    for (const order of [down, [...down].reverse(), down])
        for (const [whole, parts] of order) reconcile(whole, parts);
    return flames;
}

const [allFlames] = boundFlames(growFlames());

/**
 * The frames of functions that were found, but for those under another.
 * @param {Flame} flame
 * @returns {Flame[]}
 */
function foundFlames(flame) {
    return flame.callee.found ? [flame] : flame.calls.flatMap(foundFlames);
}

/** Of the functions that were found, with what they call. One that calls another counts once. */
function foundEnergy() {
    const flames = foundFlames(allFlames);
    const energy = sumOf(flames.map((flame) => flame.energy));
    const callees = [...new Set(flames.map(({ callee }) => callee))];
    const wholes = callees.map((callee) => callee.energy ?? allFlames.energy);

    confine(energy, 0, Math.min(sumOf(wholes).high, allFlames.energy.high));
    for (const callee of profile.whole ? callees : [])
        confine(energy, callee.energy?.low ?? 0, Infinity);
    return energy;
}

/** @param {Bounded} energy */
function percentText({ joules }) {
    return `${((100 * joules) / profile.joules).toFixed(1)} %`;
}
