// The flame graph, its search, and the order of the table of functions.

const FLAME_HEIGHT = 20;
const FLAME_FONT = `12px ${getComputedStyle(document.body).getPropertyValue("--mono")}`;

const flameView = {
    widened: allFlames,
    /** The frame whose figures are shown, and from which the arrow keys go on. */
    chosen: allFlames,
    levels: profile.levels || Infinity,
};

/** @type {Map<Flame, HTMLElement>} Those that are wide enough to draw, from left to right. */
const flameBoxes = new Map();

/**
 * @param {Flame} flame
 * @param {number} left  A part of the graph's width, as is `width`.
 * @param {number} width
 * @param {number} pixels  The graph's width.
 */
function addFlameBox(flame, left, width, pixels) {
    const { name, found } = flame.callee;
    const label = fitted(name, width * pixels - 8, FLAME_FONT);
    const element = html("button", `heat-${flame.heat}`, label);

    element.classList.toggle("found", found);
    element.classList.toggle("above", flame.depth < flameView.widened.depth);
    element.title = `${name}\n${boundedText(flame.energy, profile.estimated)}, ${percentText(flame.energy)}`;
    element.tabIndex = -1;
    element.setAttribute("aria-label", element.title);
    element.style.left = `${100 * left}%`;
    element.style.width = `${100 * width}%`;
    element.style.top = `${FLAME_HEIGHT * flame.depth}px`;
    element.addEventListener("click", () => widenFlame(flame));
    flameBoxes.set(flame, element);
}

function drawFlames(pixels = byId("flames").clientWidth) {
    const { widened, levels } = flameView;
    const deepestDrawn = widened.depth + levels;
    let deepest = 0;

    /** @type {(flame: Flame, left: number, width: number) => void} */
    const place = (flame, left, width) => {
        let next = left;

        deepest = Math.max(deepest, flame.depth);
        if (flame.depth <= deepestDrawn) addFlameBox(flame, left, width, pixels);
        for (const call of flame.calls) {
            const part = call.energy.joules / widened.energy.joules;

            if (part * pixels >= 1) place(call, next, part);
            next += part;
        }
    };

    flameBoxes.clear();
    for (let above = widened.caller; above; above = above.caller) addFlameBox(above, 0, 1, pixels);
    place(widened, 0, 1);
    byId("flames").replaceChildren(...flameBoxes.values());
    byId("flames").style.height = `${FLAME_HEIGHT * (Math.min(deepest, deepestDrawn) + 1)}px`;
    byId("flame-deeper").hidden = deepest <= deepestDrawn;
    byId("flame-deeper").textContent = `Show the deeper levels: ${deepest - deepestDrawn} more`;
    byId("flame-back").setAttribute("aria-disabled", `${widened === allFlames}`);
    chooseFlame(flameBoxes.has(flameView.chosen) ? flameView.chosen : widened);
}

/** @param {Flame} flame */
function flameFigures({ callee, calls, energy, self, seconds, watts }) {
    const power = watts ? ` at ${profile.estimated ? "~" : ""}${quantity(watts, "W")}` : "";
    const own =
        self.joules && calls.length ? ` · itself ${boundedText(self, profile.estimated)}` : "";
    const parts = [
        html("code", "", callee.name),
        html("p", "", boundedFigure(energy, profile.estimated), `, ${percentText(energy)}`, own),
        html("p", "faint", `${lengthText(seconds)} of CPU time${power}`),
    ];

    if (callee.energy && callee.energy.joules !== energy.joules)
        parts[2].append(` · from all its callers ${boundedText(callee.energy, profile.estimated)}`);
    return parts;
}

/** @param {Flame} flame */
function chooseFlame(flame) {
    flameBoxes.get(flameView.chosen)?.setAttribute("tabindex", "-1");
    flameBoxes.get(flame)?.setAttribute("tabindex", "0");
    flameView.chosen = flame;
    byId("flame-figures").replaceChildren(...flameFigures(flame));
    byId("flame-figures").classList.toggle("pinned", flame !== allFlames);
}

/** @param {Flame | null | undefined} flame */
function focusFlame(flame) {
    if (!flame || !flameBoxes.has(flame)) return;
    chooseFlame(flame);
    flameBoxes.get(flame)?.focus();
}

/** @param {Flame} flame */
function widenFlame(flame) {
    flameView.widened = flame;
    drawFlames();
    focusFlame(flame);
}

/** @param {number} step */
function flameBeside(step) {
    const row = [...flameBoxes.keys()].filter(({ depth }) => depth === flameView.chosen.depth);

    return row[row.indexOf(flameView.chosen) + step];
}

/** @type {Keys} */
const FLAME_KEYS = {
    ArrowUp: () => focusFlame(flameView.chosen.caller),
    ArrowDown: () => focusFlame(flameView.chosen.calls[0]),
    ArrowLeft: () => focusFlame(flameBeside(-1)),
    ArrowRight: () => focusFlame(flameBeside(1)),
    Escape: () => widenFlame(allFlames),
};

/** @param {string} text */
function searchFunctions(text) {
    const wanted = text.trim().toLowerCase();

    for (const one of functions) {
        one.found = wanted !== "" && one.name.toLowerCase().includes(wanted);
        one.element.hidden = wanted !== "" && !one.found;
    }

    const count = functions.filter(({ found }) => found).length;
    const energy = foundEnergy();
    const matches = [
        `${count} ${count === 1 ? "match" : "matches"}, with calls: `,
        boundedFigure(energy, profile.estimated),
        `, ${percentText(energy)}${profile.whole ? "" : ", without the smallest frames"}`,
    ];

    byId("flame-found").replaceChildren(...(count ? matches : [wanted && "No match"]));
    byId("profile").classList.toggle("searching", wanted !== "");
    drawFlames();
}

/** @param {string} heading */
function sortFunctions(heading) {
    const rows = functions.map(({ element }) => element).filter((row) => row.matches("tr"));
    const shown = rows.filter((row) => !row.matches(".folded")).length;
    const sized = rows.map((row) => ({
        row,
        joules: Number(row.querySelector(`[data-label^="${heading}"] data`)?.getAttribute("value")),
    }));

    sized
        .sort((a, b) => b.joules - a.joules)
        .forEach(({ row }, rank) => {
            row.classList.toggle("folded", rank >= shown);
            row.parentNode?.append(row);
        });
    for (const button of byId("flame-order").children)
        button.setAttribute("aria-pressed", `${button.textContent === heading}`);
}

function startFlames() {
    const search = /** @type {HTMLInputElement} */ (byId("flame-search"));

    byId("flame-graph").hidden = false;
    byId("flame-order").hidden = false;
    search.addEventListener("input", () => searchFunctions(search.value));
    byId("flames").addEventListener("keydown", (event) => obey(FLAME_KEYS, event));
    document.addEventListener("keydown", (event) => obey({ "/": () => search.focus() }, event));
    byId("flame-back").addEventListener("click", () => widenFlame(allFlames));
    byId("flame-deeper").addEventListener("click", () => {
        flameView.levels = Infinity;
        drawFlames();
        flameBoxes.get(flameView.chosen)?.focus({ preventScroll: true });
    });
    for (const button of byId("flame-order").querySelectorAll("button"))
        button.addEventListener("click", () => sortFunctions(button.textContent ?? ""));
    followWidth(drawFlames);
    searchFunctions(search.value);
}

if (profile.stacks.length > 0) startFlames();
