// A lane for each stream of a GPU: its kernels, or where there are too many, their shares of time.

/**
 * Each stream is drawn as the regions of one thread are.
 * @type {(Regions & {label: string})[]}
 */
const streams = (timeline.streams?.lanes ?? []).map((lane) => ({
    ...lane,
    names: timeline.streams?.names ?? [],
    crowded: timeline.streams?.crowded ?? false,
    lanes: timeline.streams?.crowded ? [] : [""],
}));

const STREAM_HEIGHT = LANE_HEIGHT + 2;

/**
 * @param {Regions} stream
 * @param {Frame} frame
 * @param {number} top
 */
function drawStreamShares(stream, frame, top) {
    const boxes = [];

    for (const { from, to, shares } of sharesIn(stream, frame)) {
        const [left, right] = [from, to].map((time) => Math.round(xAt(frame, time)));
        let y = top + LANE_HEIGHT;

        for (const [kernel, share] of shares) {
            const d = box(left, right, y - share * LANE_HEIGHT, y);

            boxes.push({ colour: regionColour(stream, kernel), d });
            y -= share * LANE_HEIGHT;
        }
    }
    return drawBoxes(boxes);
}

/**
 * @param {Frame} frame
 * @param {number} top
 */
function drawStreams(frame, top) {
    return svg(
        "g",
        { id: "stream-panel" },
        ...streams.flatMap((stream, i) => {
            const y = top + i * STREAM_HEIGHT;
            const beside = { x: frame.left - 6, y: y + 13, "text-anchor": "end" };

            return [
                svg("path", { class: "lane", d: box(frame.left, frame.right, y, y + LANE_HEIGHT) }),
                svg("text", { class: "stream-label", ...beside }, stream.label),
                ...(stream.crowded ? drawStreamShares : drawSlices)(stream, frame, y),
            ];
        }),
    );
}

/**
 * What the GPUs ran at one time.
 * @param {Frame} frame
 * @param {number} time
 */
function kernelsAt(frame, time) {
    return streams.flatMap((stream) =>
        regionsAt(stream, frame, time)
            .slice(0, 3)
            .map((row) => ({ ...row, name: `${stream.label}: ${row.name}` })),
    );
}
