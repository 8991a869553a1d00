// @ts-check
"use strict";

/** @typedef {{x: number, y: number, low?: number, high?: number, mark?: string}} Point */
/** @typedef {{label: string, points: Point[]}} Series */
/** @typedef {{title: string, x: string, unit: string, series: Series[]}} Chart */

/** @type {any} */
const Plot = /** @type {any} */ (window).uPlot;

/** @param {string} name @returns {string} */
const style = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

/** @param {number} value @returns {string} */
const compact = (value) => new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format(value);

/** A log axis has no 0, so that is drawn at 1. @param {number} x @returns {number} */
const place = (x) => Math.max(x, 1);

/**
 * Ticks at round values, as close as the range allows.
 * @param {number} low @param {number} high @returns {number[]}
 */
function ticks(low, high) {
  if (high / low < 6) {
    const step = 10 ** Math.floor(Math.log10((high - low) / 2));
    const wide = (high - low) / step > 8 ? step * ((high - low) / step > 14 ? 5 : 2) : step;
    return Array.from({ length: 12 }, (_, i) => (Math.ceil(low / wide) + i) * wide).filter((v) => v <= high);
  }
  const steps = high / low > 1000 ? [1] : high / low > 60 ? [1, 3] : [1, 2, 5];
  const decades = Array.from({ length: 40 }, (_, i) => 10 ** (Math.floor(Math.log10(low)) + i));
  return decades.flatMap((decade) => steps.map((step) => step * decade)).filter((v) => v >= low && v <= high);
}

/** @param {string} label @returns {object} */
const axis = (label) => ({
  label, stroke: () => style("--quiet"), labelFont: "12px system-ui", font: "12px system-ui", labelSize: 20,
  grid: { stroke: () => style("--line"), width: 1 }, ticks: { show: false },
  /** @param {any} _plot @param {number} _axis @param {number} low @param {number} high */
  splits: (_plot, _axis, low, high) => ticks(low, high),
  /** @param {any} _plot @param {number[]} values */
  filter: (_plot, values) => values,
  /** @param {any} _plot @param {number[]} values */
  values: (_plot, values) => values.map(compact),
});

/** @param {number} margin @returns {object} */
const logScale = (margin) => ({
  time: false, distr: 3,
  /** @param {any} _plot @param {number} low @param {number} high */
  range: (_plot, low, high) => (low ? [low / margin, high * margin] : [1, 10]),
});

/** @param {Point | undefined} point @param {string} unit @returns {string} */
function exact(point, unit) {
  if (!point) return "–";
  if (point.low && point.high) return `${compact(point.y)} ${unit} (${compact(point.low)} to ${compact(point.high)})`;
  return `${point.y} ${unit}${point.mark ? ` ⚠ ${point.mark}` : ""}`;
}

/** Rings the points that a finding or a dispute is about. @param {any} plot @param {Chart} chart */
function ringMarks(plot, chart) {
  /** @type {CanvasRenderingContext2D} */
  const canvas = plot.ctx;
  canvas.save();
  canvas.setLineDash([]);
  canvas.strokeStyle = style("--bad");
  canvas.lineWidth = 2 * devicePixelRatio;
  for (const point of chart.series.flatMap((s, i) => (plot.series[i + 1].show ? s.points : [])).filter((p) => p.mark)) {
    canvas.beginPath();
    canvas.arc(plot.valToPos(place(point.x), "x", true), plot.valToPos(point.y, "y", true), 8 * devicePixelRatio, 0, 2 * Math.PI);
    canvas.stroke();
  }
  canvas.restore();
}

/** @param {HTMLElement} element */
function draw(element) {
  /** @type {Chart} */
  const chart = JSON.parse(element.dataset.chart ?? "");
  const xs = [...new Set(chart.series.flatMap((s) => s.points.map((p) => p.x)))].sort((a, b) => a - b);
  const aligned = chart.series.map((s) => new Map(s.points.map((p) => [p.x, p]))).map((byX) => xs.map((x) => byX.get(x)));
  const data = [xs.map(place), ...aligned.map((points) => points.map((p) => p?.y ?? null))];
  /** @param {number} i */
  const colour = (i) => () => style("--series").split(",")[i % 10].trim();
  /** @type {object[]} */
  const series = [{ label: "tokens", value: (/** @type {any[]} */ ...at) => xs[at[3]] ?? "–" }];
  chart.series.forEach((s, i) => series.push({
    label: s.label, stroke: colour(i), width: 2, spanGaps: true, dash: s.points[0]?.low ? [6, 4] : undefined,
    points: { show: !s.points[0]?.low, size: 5, fill: colour(i) }, value: (/** @type {any[]} */ ...at) => exact(aligned[i][at[3]], chart.unit),
  }));
  /** @type {object[]} */
  const bands = [];
  chart.series.forEach((s, i) => {
    if (!s.points[0]?.low) return;
    data.push(aligned[i].map((p) => p?.high ?? null), aligned[i].map((p) => p?.low ?? null));
    series.push(...[0, 1].map(() => ({ class: "unseen", stroke: "transparent", spanGaps: true, points: { show: false } })));
    bands.push({ series: [data.length - 2, data.length - 1], fill: () => colour(i)() + "30" });
  });
  const size = () => ({ width: element.clientWidth, height: 300 });
  const plot = new Plot({
    ...size(), series, bands, scales: { x: logScale(1.15), y: logScale(1.08) }, axes: [{ ...axis(chart.x), size: 30 }, axis(chart.unit)],
    cursor: { y: false, drag: { x: false } }, hooks: { draw: [(/** @type {any} */ drawn) => ringMarks(drawn, chart)] },
  }, data, element);
  new ResizeObserver(() => plot.width !== element.clientWidth && plot.setSize(size())).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
  element.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = Math.min(Math.max((plot.cursor.idx ?? -1) + step, 0), xs.length - 1);
    plot.setCursor({ left: plot.valToPos(place(xs[next]), "x"), top: 1 });
  });
}

/** @param {Element} command */
function offerCopy(command) {
  const button = command.appendChild(document.createElement("button"));
  button.textContent = "Copy";
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(command.querySelector("code")?.textContent ?? "");
    button.textContent = "Copied";
  });
}

document.querySelectorAll("[data-chart]").forEach((element) => draw(/** @type {HTMLElement} */ (element)));
document.querySelectorAll(".command").forEach(offerCopy);
