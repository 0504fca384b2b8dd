// The lower panel: each call of a region where there is a trace, else the regions' shares of time.

const LANE_HEIGHT = 18;
const SHARES_HEIGHT = 48;
const REST = -1;

/** @typedef {{colour: string, name: string, value: string}} RegionRow */

/**
 * @param {Regions} regions
 * @param {number} region
 * @returns {string}
 */
function regionPath(regions, region) {
    if (region === REST) return "remaining regions";

    const [name, depth] = regions.names[region];
    let parent = region - 1;

    while (parent >= 0 && regions.names[parent][1] >= depth) parent--;
    return parent < 0 ? name : `${regionPath(regions, parent)}/${name}`;
}

/**
 * @param {Regions} regions
 * @param {number} region
 */
function regionColour(regions, region) {
    return region === REST ? "region-rest" : regions.names[region][2];
}

/** @param {Regions} regions */
function regionsHeight({ lanes }) {
    return lanes.length > 0 ? lanes.length * LANE_HEIGHT : SHARES_HEIGHT;
}

/**
 * @param {Regions} regions
 * @param {Interval} view
 */
function* slicesIn({ slices }, view) {
    for (let i = 0; i < slices.length; i += 4) {
        const from = slices[i + 2] * 1e-9;
        const to = from + slices[i + 3] * 1e-9;

        if (to >= view.from && from <= view.to)
            yield { region: slices[i], lane: slices[i + 1], from, to };
    }
}

/**
 * Columns of shares from 0 to 1, in the order of the regions' table and with the rest last.
 * @param {Regions} regions
 * @param {Frame} frame
 */
function sharesIn({ axis, shares }, { view, left, right }) {
    return columnsIn(axis, view, right - left).map((column) => {
        const { first, end } = binsIn(axis, column);
        /** @type {Map<number, number>} */
        const sums = new Map();

        for (const bin of shares.slice(first, end))
            for (let i = 0; i < bin.length; i += 2)
                sums.set(bin[i], (sums.get(bin[i]) ?? 0) + bin[i + 1] / 1000 / (end - first));
        return {
            ...column,
            shares: [...sums].sort(([a], [b]) => Number(a === REST) - Number(b === REST) || a - b),
        };
    });
}

/**
 * One path for each colour, since thousands of elements would make zooming slow.
 * @param {{colour: string, d: string}[]} boxes
 */
function drawBoxes(boxes) {
    /** @type {Map<string, string>} */
    const paths = new Map();

    for (const { colour, d } of boxes) paths.set(colour, (paths.get(colour) ?? "") + d);
    return [...paths].map(([colour, d]) => svg("path", { class: `area ${colour}`, d }));
}

const SLICE_FONT = `11px ${getComputedStyle(document.body).fontFamily}`;

/**
 * As much of the region's name as fits between `left` and `right`, if that is enough to read.
 * @param {Regions} regions
 * @param {number} region
 * @param {number} left
 * @param {number} right
 * @param {number} y
 */
function drawName(regions, region, left, right, y) {
    const text =
        region === REST ? "" : fitted(regions.names[region][0], right - left - 5, SLICE_FONT);

    return text ? [svg("text", { class: "slice-label", x: left + 3, y }, text)] : [];
}

/**
 * @param {Regions} regions
 * @param {Frame} frame
 * @param {number} top
 */
function drawSlices(regions, frame, top) {
    const boxes = [];
    const labels = regions.lanes.map((text, lane) =>
        svg(
            "text",
            { x: frame.left - 6, y: top + lane * LANE_HEIGHT + 13, "text-anchor": "end" },
            text,
        ),
    );

    for (const { region, lane, from, to } of slicesIn(regions, frame.view)) {
        const [left, right] = [xAt(frame, from), xAt(frame, to)];
        const y = top + lane * LANE_HEIGHT;
        const seam = right - left > 4 ? 0.6 : 0;
        const d = box(left, Math.max(right - seam, left + 0.1), y, y + LANE_HEIGHT - 1);

        boxes.push({ colour: regionColour(regions, region), d });
        labels.push(...drawName(regions, region, left, right, y + 12.5));
    }
    return [...drawBoxes(boxes), ...labels];
}

/**
 * @param {Regions} regions
 * @param {Frame} frame
 * @param {number} top
 */
function drawShares(regions, frame, top) {
    const turned = `translate(11 ${top + SHARES_HEIGHT / 2}) rotate(-90)`;
    const edge = { x: frame.left - 6, "text-anchor": "end" };
    const boxes = [];
    /** @type {{region: number, left: number, right: number}[]} Where one region has nearly all. */
    const reigns = [];

    for (const { from, to, shares } of sharesIn(regions, frame)) {
        // On whole pixels, or the seams between the columns would show.
        const [left, right] = [from, to].map((time) => Math.round(xAt(frame, time)));
        let y = top + SHARES_HEIGHT;

        for (const [region, share] of shares) {
            const d = box(left, right, y - share * SHARES_HEIGHT, y);

            boxes.push({ colour: regionColour(regions, region), d });
            y -= share * SHARES_HEIGHT;
            if (share < 0.75) continue;

            const last = reigns[reigns.length - 1];

            if (last?.region === region && last.right === left) last.right = right;
            else reigns.push({ region, left, right });
        }
    }
    return [
        ...drawBoxes(boxes),
        ...reigns.flatMap(({ region, left, right }) =>
            drawName(regions, region, left, right, top + SHARES_HEIGHT / 2 + 4),
        ),
        svg("text", { transform: turned, "text-anchor": "middle" }, "Time (%)"),
        svg("text", { ...edge, y: top + 9 }, "100"),
        svg("text", { ...edge, y: top + SHARES_HEIGHT }, "0"),
    ];
}

/**
 * @param {Regions} regions
 * @param {Frame} frame
 * @param {number} top
 */
function drawRegions(regions, frame, top) {
    const d = box(frame.left, frame.right, top, top + regionsHeight(regions));
    const draw = regions.lanes.length > 0 ? drawSlices : drawShares;

    return svg(
        "g",
        { id: "region-panel" },
        svg("path", { class: "lane", d }),
        ...draw(regions, frame, top),
    );
}

/**
 * What ran at one time.
 * @param {Regions} regions
 * @param {Frame} frame
 * @param {number} time
 * @returns {RegionRow[]}
 */
function regionsAt(regions, frame, time) {
    /** @type {(region: number, value: string) => RegionRow} */
    const row = (region, value) => ({
        colour: regionColour(regions, region),
        name: regionPath(regions, region),
        value,
    });

    if (regions.lanes.length > 0)
        return [...slicesIn(regions, { from: time, to: time })]
            .sort((a, b) => a.lane - b.lane)
            .map(({ region, from, to }) => row(region, lengthText(to - from)));

    const shares =
        sharesIn(regions, frame).find(({ from, to }) => from <= time && time <= to)?.shares ?? [];

    return shares
        .sort(([, a], [, b]) => b - a)
        .slice(0, 8)
        .map(([region, share]) => row(region, `${fixed(100 * share, share < 0.01 ? 0.1 : 1)} %`));
}

/**
 * The regions that take most of the time in view.
 * @param {Regions} regions
 * @param {Frame} frame
 */
function regionLegend(regions, frame) {
    /** @type {Map<number, number>} */
    const sums = new Map();

    for (const { shares } of sharesIn(regions, frame))
        for (const [region, share] of shares) sums.set(region, (sums.get(region) ?? 0) + share);

    const ranked = [...sums].sort(([, a], [, b]) => b - a);
    const largest = ranked.slice(0, 8).filter(([, sum]) => sum > ranked[0][1] / 200);

    return [
        ...largest
            .sort(([a], [b]) => a - b)
            .map(([region]) => keyed(regionColour(regions, region), regionPath(regions, region))),
        html("span", "faint", regions.crowded ? "Too many calls to draw each one." : ""),
    ];
}
