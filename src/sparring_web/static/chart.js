// Line charts with intervals. A series is {name, points, level?}, and a point {x, y, label, interval?}.
// The label names the point's version or checkpoint.

import { option, setOptions } from "./address.js";
import { button, h, note, put, svg, update } from "./dom.js";
import { brief, span, whole } from "./words.js";

const MARGIN = { left: 50, right: 14, top: 10, bottom: 38 };
const COLOURS = 11;

function roundTicks(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step + 0);
}

function logTicks(low, high, count) {
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power++) {
    for (const multiple of high - low > 3 ? [1] : [1, 2, 5]) ticks.push(multiple * 10 ** power);
  }
  const within = ticks.filter((tick) => low <= Math.log10(tick) && Math.log10(tick) <= high);
  return within.length > 1 ? within : roundTicks(10 ** low, 10 ** high, count);
}

function scale(values, from, to, { log, pad = 0, count }) {
  const warp = log ? (value) => Math.log10(Math.max(value, 1e-9)) : (value) => value;
  let [low, high] = [Math.min(...values.map(warp)), Math.max(...values.map(warp))];
  if (low === high) [low, high] = log ? [low - 0.5, high + 0.5] : [Math.min(2 * low, 0), Math.max(2 * high, 0) || 1];
  const room = pad * (high - low);
  [low, high] = [low === 0 && !log ? 0 : low - room, high + room];
  const at = (value) => from + ((warp(value) - low) / (high - low)) * (to - from);
  return { at, ticks: log ? logTicks(low, high, count) : roundTicks(low, high, count) };
}

export class Chart {
  // Options: x (the axis's name), form (of a value), include (values always in range), log, height,
  // named (if x counts things that the labels name), and onpick (told of a click in place of holding it).
  constructor(title, options) {
    this.options = { form: brief, include: [], height: 220, ...options };
    this.series = [];
    this.title = title;
    this.hidden = new Set(option(`${title} without`).split("\n").filter(Boolean));
    this.held = option(`${title} at`) ? { x: Number(option(`${title} at`)) } : null;
    this.pointed = this.across = null;
    this.cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: this.options.height - MARGIN.bottom });
    this.plot = h("div", {
      class: "plot", style: { height: `${this.options.height}px` },
      onclick: (event) => (options.onpick ?? ((held) => this.choose({ held })))(this.pointAt(event)),
      onpointermove: (event) => event.pointerType === "mouse" && this.choose({ pointed: this.pointAt(event) }),
      onpointerleave: () => this.choose({}),
    });
    this.where = h("span");
    this.release = button("Release", () => this.choose({ held: null }), { class: "quiet", hidden: true });
    this.legend = h("div", { class: "legend" });
    this.element = h("section", { class: `card chart ${options.wide ? "wide" : ""}`, "data-chart": title },
      h("h2", {}, title, options.about && h("small", {}, options.about)), this.plot,
      h("div", { class: "readout" }, this.where, this.release), this.legend);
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
    const lines = this.visible();
    const points = lines.flatMap((line) => line.points);
    if (!width || !points.length) {
      put(this.plot, note("Nothing to show yet."));
      return this.describe();
    }
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const x = scale([0, ...points.map((point) => point.x)], MARGIN.left, right, { count: width / 80 });
    const ys = [...include, ...points.flatMap((point) => point.interval ?? point.y)];
    const y = scale(ys, bottom, MARGIN.top, { log, pad: 0.04, count: height / 40 });
    this.across = x.at;
    put(this.plot, svg("svg", { width, height, role: "img" },
      y.ticks.map((tick) => svg("g", { transform: `translate(0 ${y.at(tick)})` },
        svg("line", { class: "grid", x1: MARGIN.left, x2: right }),
        svg("text", { x: MARGIN.left - 8, dy: "0.32em", "text-anchor": "end" }, form(tick)))),
      x.ticks.filter((tick) => !this.options.named || Number.isInteger(tick)).map((tick) => svg("text", { x: x.at(tick), y: bottom + 16, "text-anchor": "middle" }, brief(tick))),
      svg("text", { x: (MARGIN.left + right) / 2, y: height - 3, "text-anchor": "middle" }, this.options.x),
      lines.map((line) => drawn(line, x.at, y.at)), this.cursor));
    this.describe();
  }

  visible() {
    return this.series.filter((line) => !this.hidden.has(line.name));
  }

  pointAt(event) {
    const across = event.clientX - this.plot.getBoundingClientRect().left;
    const points = this.across ? this.visible().flatMap((line) => line.points) : [];
    return points.length ? nearest(points, (point) => Math.abs(this.across(point.x) - across)) : null;
  }

  // Held by a click or a touch, and pointed at by a mouse. Either is a point, or null.
  choose({ held = this.held, pointed = null }) {
    if (held !== this.held) setOptions({ [`${this.title} at`]: held?.x });
    [this.held, this.pointed] = [held, pointed];
    this.describe();
  }

  // For a view that keeps the chosen point itself.
  mark(point) {
    this.held = point;
    this.describe();
  }

  // The legend gives each series' value at the chosen point, or else at the last, and the readout says where that is.
  describe() {
    const { form, x: axis, named } = this.options;
    const all = this.series.flatMap((line) => line.points);
    const chosen = this.held ?? this.pointed;
    const like = (points, wanted) =>
      points.find((point) => point.label === wanted.label) ?? nearest(points, (point) => Math.abs(point.x - wanted.x));
    const here = all.length > 0 && (chosen ? like(all, chosen) : nearest(all, (point) => -point.x));
    this.cursor.setAttribute("visibility", here && chosen ? "visible" : "hidden");
    if (here && this.across) this.cursor.setAttribute("transform", `translate(${this.across(here.x)})`);
    update(this.where, here && [h("b", {}, here.label), !named && ` · ${(here.x < 100 ? brief : whole)(here.x)} ${axis}`]);
    this.release.hidden = !this.held || Boolean(this.options.onpick);
    update(this.legend, this.series.map(({ name, points, colour }) => {
      const point = like(points, here);
      const onclick = () => {
        if (!this.hidden.delete(name)) this.hidden.add(name);
        setOptions({ [`${this.title} without`]: [...this.hidden].join("\n") });
        this.draw();
      };
      const ranged = point.interval && point.interval[0] !== point.interval[1];
      return h("button", { class: colour, "data-key": name, "aria-pressed": String(!this.hidden.has(name)), onclick },
        h("i"), name, h("b", {}, form(point.y)), ranged && h("small", {}, span(point.interval, form)),
        point.label !== here.label && h("small", {}, `at ${point.label}`));
    }));
  }
}

const nearest = (points, distance) => points.reduce((a, b) => (distance(b) <= distance(a) ? b : a));

function drawn({ points, colour, level }, x, y) {
  const edge = (pick) => points.map((point) => `${x(point.x).toFixed(1)},${y(pick(point)).toFixed(1)}`);
  const banded = points.every((point) => point.interval);
  const band = banded && [...edge((p) => p.interval[0]), ...edge((p) => p.interval[1]).reverse()];
  return svg("g", { class: colour },
    banded && svg("polygon", { class: points.length > 1 ? "band" : "line", points: band.join(" ") }),
    svg("polyline", { class: level ? "line level" : "line", points: edge((point) => point.y).join(" ") }),
    !level && points.length < 30 && points.map((point) => svg("circle", { cx: x(point.x), cy: y(point.y), r: 2.5 })));
}
