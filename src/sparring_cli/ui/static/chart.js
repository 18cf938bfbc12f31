// Line charts with intervals. A series is {name, points}, and a point {x, y, interval?}.

import { h, note, put, svg } from "./dom.js";
import { brief, span } from "./words.js";

const MARGIN = { left: 50, right: 14, top: 10, bottom: 38 };
const COLOURS = 7;

function roundTicks(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step + 0);
}

function logTicks(low, high) {
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power++) {
    for (const multiple of high - low > 3 ? [1] : [1, 2, 5]) ticks.push(multiple * 10 ** power);
  }
  return ticks.filter((tick) => low <= Math.log10(tick) && Math.log10(tick) <= high);
}

function scale(values, from, to, { log, pad = 0, count }) {
  const warp = log ? (value) => Math.log10(Math.max(value, 1e-9)) : (value) => value;
  let [low, high] = [Math.min(...values.map(warp)), Math.max(...values.map(warp))];
  if (low === high) [low, high] = log ? [low - 0.5, high + 0.5] : [Math.min(2 * low, 0), Math.max(2 * high, 0) || 1];
  const room = pad * (high - low);
  [low, high] = [low === 0 && !log ? 0 : low - room, high + room];
  const at = (value) => from + ((warp(value) - low) / (high - low)) * (to - from);
  return { at, ticks: log ? logTicks(low, high) : roundTicks(low, high, count) };
}

export class Chart {
  // Options: x (the axis's name), form (of a value), include (values always in range), log, height.
  constructor(title, options) {
    this.options = { form: brief, include: [], height: 220, ...options };
    this.series = [];
    this.hidden = new Set();
    this.plot = h("div", { class: "plot", style: { height: `${this.options.height}px` } });
    this.legend = h("div", { class: "legend" });
    this.element = h("section", { class: `card chart ${options.wide ? "wide" : ""}`, "data-chart": title },
      h("h2", {}, title, options.about && h("small", {}, options.about)), this.plot, this.legend);
    new ResizeObserver(() => this.draw()).observe(this.plot);
  }

  show(series) {
    const coloured = series.map((line, index) => ({ ...line, colour: `series${index % COLOURS}` }));
    const present = coloured.filter((line) => line.points.length);
    if (JSON.stringify(present) === JSON.stringify(this.series)) return;
    this.series = present;
    this.draw();
  }

  draw() {
    const width = this.plot.clientWidth;
    const { height, include, log, form } = this.options;
    const lines = this.series.filter((line) => !this.hidden.has(line.name));
    const points = lines.flatMap((line) => line.points);
    this.describe();
    if (!width || !points.length) return put(this.plot, note("Nothing to show yet."));
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const x = scale([0, ...points.map((point) => point.x)], MARGIN.left, right, { count: width / 80 });
    const ys = [...include, ...points.flatMap((point) => point.interval ?? point.y)];
    const y = scale(ys, bottom, MARGIN.top, { log, pad: 0.04, count: height / 40 });
    const cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: bottom, visibility: "hidden" });
    const onpointermove = (event) => {
      const across = event.clientX - this.plot.getBoundingClientRect().left;
      const near = nearest(points, (point) => Math.abs(x.at(point.x) - across));
      cursor.setAttribute("transform", `translate(${x.at(near.x)})`);
      cursor.setAttribute("visibility", "visible");
      this.describe(near.x);
    };
    const onpointerleave = () => {
      cursor.setAttribute("visibility", "hidden");
      this.describe();
    };
    put(this.plot, svg("svg", { width, height, role: "img", onpointermove, onpointerleave },
      y.ticks.map((tick) => svg("g", { transform: `translate(0 ${y.at(tick)})` },
        svg("line", { class: "grid", x1: MARGIN.left, x2: right }),
        svg("text", { x: MARGIN.left - 8, dy: "0.32em", "text-anchor": "end" }, form(tick)))),
      x.ticks.map((tick) => svg("text", { x: x.at(tick), y: bottom + 16, "text-anchor": "middle" }, brief(tick))),
      svg("text", { x: (MARGIN.left + right) / 2, y: height - 3, "text-anchor": "middle" }, this.options.x),
      lines.map((line) => drawn(line, x.at, y.at)), cursor));
  }

  // The legend gives each series' newest value, or that under the pointer. A click hides the series.
  describe(x = Infinity) {
    const { form } = this.options;
    put(this.legend, this.series.map(({ name, points, colour }) => {
      const point = x === Infinity ? points.at(-1) : nearest(points, (p) => Math.abs(p.x - x));
      const onclick = () => {
        if (!this.hidden.delete(name)) this.hidden.add(name);
        this.draw();
      };
      const ranged = point.interval && point.interval[0] !== point.interval[1];
      return h("button", { class: colour, "aria-pressed": String(!this.hidden.has(name)), onclick },
        h("i"), name, h("b", {}, form(point.y)), ranged && h("small", {}, span(point.interval, form)));
    }));
  }
}

const nearest = (points, distance) => points.reduce((a, b) => (distance(b) <= distance(a) ? b : a));

function drawn({ points, colour }, x, y) {
  const edge = (pick) => points.map((point) => `${x(point.x).toFixed(1)},${y(pick(point)).toFixed(1)}`);
  const banded = points.every((point) => point.interval);
  const band = banded && [...edge((p) => p.interval[0]), ...edge((p) => p.interval[1]).reverse()];
  return svg("g", { class: colour },
    banded && svg("polygon", { class: points.length > 1 ? "band" : "line", points: band.join(" ") }),
    svg("polyline", { class: "line", points: edge((point) => point.y).join(" ") }),
    points.length < 30 && points.map((point) => svg("circle", { cx: x(point.x), cy: y(point.y), r: 2.5 })));
}
