// The pointer, the wheel and the keys. This file starts the chart.

const LEAST_DRAG = 5;
const PAPER_WIDTH = 688;

/** @type {number | null} Where the button went down, while it is down. */
let dragFrom = null;

/** @param {MouseEvent} event */
function pointerX(event) {
    return clamp(event.clientX - chart.getBoundingClientRect().left, plot.left, plot.right);
}

/**
 * @param {number} factor  Below 1 zooms in.
 * @param {number} [fixedTime]  Stays where it is on the screen.
 */
function zoom(factor, fixedTime = (plot.view.from + plot.view.to) / 2) {
    const { from, to } = plot.view;

    setView(fixedTime + (from - fixedTime) * factor, fixedTime + (to - fixedTime) * factor);
}

/** @param {number} widths */
function pan(widths) {
    const { from, to } = plot.view;

    setView(from + widths * (to - from), to + widths * (to - from));
}

function resetView() {
    setView(everything.from, everything.to);
}

function hidePointer() {
    overlay.replaceChildren();
    byId("tooltip").hidden = true;
}

/** @param {MouseEvent} event */
function showPointer(event) {
    const x = pointerX(event);
    const bottom = chart.clientHeight - TIME_AXIS_HEIGHT;

    hidePointer();
    if (dragFrom !== null && Math.abs(x - dragFrom) >= LEAST_DRAG) {
        overlay.append(svg("path", { class: "selection", d: box(dragFrom, x, plot.top, bottom) }));
    } else {
        overlay.append(svg("path", { class: "cursor", d: `M${x} ${plot.top}V${bottom}` }));
        showTooltip(plot, x, event.clientY - chart.getBoundingClientRect().top, shownLines());
    }
}

/** @param {PointerEvent} event */
function beginDrag(event) {
    if (event.button !== 0) return;
    dragFrom = pointerX(event);
    chart.setPointerCapture(event.pointerId);
    showPointer(event);
}

/** @param {PointerEvent} event */
function endDrag(event) {
    const [left, right] = [pointerX(event), dragFrom ?? pointerX(event)].sort((a, b) => a - b);

    dragFrom = null;
    if (right - left >= LEAST_DRAG) setView(timeAt(plot, left), timeAt(plot, right));
    showPointer(event);
}

/** @param {WheelEvent} event */
function turnWheel(event) {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);

    // The wheel alone scrolls the page. A pinch comes as the wheel with Ctrl.
    if (sideways ? plot.view === everything : !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    if (sideways) pan(((event.deltaX || event.deltaY) * pixels) / (plot.right - plot.left));
    else zoom(2 ** ((event.deltaY * pixels) / 300), timeAt(plot, pointerX(event)));
    showPointer(event);
}

/** @typedef {Record<string, (() => void) | undefined>} Keys */

/** @type {Keys} */
const KEYS = {
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    ArrowLeft: () => pan(-0.2),
    ArrowRight: () => pan(0.2),
    0: resetView,
    Escape: resetView,
};

/**
 * @param {Keys} keys
 * @param {KeyboardEvent} event
 */
function obey(keys, event) {
    const action = keys[event.key];
    const taken = event.defaultPrevented || event.target instanceof HTMLInputElement;

    if (!action || taken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hidePointer();
    action();
}

/**
 * The chart takes its keys while it is on the screen.
 * @param {KeyboardEvent} event
 */
function pressKey(event) {
    const { top, bottom } = chart.getBoundingClientRect();

    if (bottom > 0 && top < innerHeight) obey(KEYS, event);
}

/** @param {(width?: number) => void} draw */
function followWidth(draw) {
    let width = innerWidth;

    // A phone's keyboard and address bar change only the height.
    window.addEventListener("resize", () => {
        if (width === innerWidth || matchMedia("print").matches) return;
        width = innerWidth;
        draw();
    });
    window.addEventListener("beforeprint", () => draw(PAPER_WIDTH));
    window.addEventListener("afterprint", () => draw());
}

function start() {
    chart.addEventListener("pointerdown", beginDrag);
    chart.addEventListener("pointermove", showPointer);
    chart.addEventListener("pointerup", endDrag);
    chart.addEventListener("pointercancel", () => {
        dragFrom = null;
        hidePointer();
    });
    // A finger leaves as it lifts, and its tap should stay readable.
    chart.addEventListener(
        "pointerleave",
        (event) => event.pointerType === "touch" || hidePointer(),
    );
    chart.addEventListener("dblclick", resetView);
    chart.addEventListener("wheel", turnWheel, { passive: false });
    document.addEventListener("keydown", pressKey);
    byId("zoom-in").addEventListener("click", () => zoom(0.5));
    byId("zoom-out").addEventListener("click", () => zoom(2));
    byId("reset").addEventListener("click", resetView);
    byId("controls").hidden = false;
    followWidth(drawChart);
    drawSwitches();
    drawChart();
}

if (timeline.axis.binCount > 0 && (timeline.series.length > 0 || timeline.regions)) start();
else byId("figure").replaceChildren(html("p", "note", "Nothing was measured in this time."));
