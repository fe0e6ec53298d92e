// Where things go. `arrange` places a view's nodes in the unit square; `Scene` turns them into
// shapes in pixels at the present zoom, since boxes, arrowheads and labels keep their size.
"use strict";

const BOX_HEIGHT = 15;
const MOST_ROWS = 45;
const MOST_DRAWN = 1000;
const MOST_LABELS = 260;

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "12px Arial, sans-serif";
const textWidth = (text) => ruler.measureText(text).width;
const shortened = (text) => (text.length > 28 ? `${text.slice(0, 14)}…${text.slice(-13)}` : text);
const meanHeight = (pulls) =>
  pulls.reduce((sum, [place, weight]) => sum + weight * place.y, 0) / pulls.reduce((sum, [, weight]) => sum + weight, 0);

function rescale(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const span = values.reduce((a, b) => Math.max(a, b)) - low;
  return values.map((value) => (span ? (value - low) / span : 0.5));
}

// A layer of few nodes is a column of boxes, and any other a cloud or a line of dots.
function arrange(view, layerCount) {
  const places = new Map();
  const layers = [...groupBy(view.nodes, (node) => node.layer)].sort((a, b) => a[0] - b[0]);
  const bands = layers.map(([layer, nodes]) => {
    const few = nodes.length <= MOST_ROWS;
    const cloud = !few && nodes.some((node) => node.u !== nodes[0].u);
    return { layer, nodes, few, cloud, share: cloud ? 1 + Math.min(nodes.length / 80, 1.3) : few ? 1.3 : 0.9 };
  });
  const total = bands.reduce((sum, band) => sum + band.share, 0);
  let left = 0;
  for (const band of bands) {
    band.x = (left + band.share / 2) / total;
    left += band.share;
    band.room = (left < total - 1e-9 ? 0.7 : 0.49) * band.share / total;
    const across = band.cloud ? (band.share - 0.45) / total : 0;
    const [us, vs] = ["u", "v"].map((key) => rescale(band.nodes.map((node) => node[key] ?? 0)));
    const width = band.few ? Math.max(...band.nodes.map((node) => textWidth(shortened(node.label)))) + 16 : 0;
    band.nodes.forEach((node, i) =>
      places.set(node, { x: band.x + across * (us[i] - 0.5), y: 0.02 + 0.92 * vs[i], width, band }));
  }
  if (layerCount === 1 && bands[0]?.few) ring(view, places);
  else orderColumns(view, bands.filter((band) => !band.cloud), places);
  return { places, bands };
}

function ring(view, places) {
  const hub = view.centre?.size === 1 ? [...view.centre][0] : null;
  const bearing = (node) => Math.atan2(places.get(node).y - 0.5, places.get(node).x - 0.5);
  const rim = view.nodes.filter((node) => node !== hub).sort((a, b) => bearing(a) - bearing(b));
  rim.forEach((node, i) => {
    const angle = (2 * Math.PI * (i + 0.25)) / rim.length;
    places.set(node, { x: 0.5 + 0.28 * Math.cos(angle), y: 0.48 + 0.42 * Math.sin(angle), width: 0, leftward: Math.cos(angle) < 0 });
  });
  if (hub) places.set(hub, { x: 0.5, y: 0.48, width: 0 });
}

// Each node of a column moves to the mean height of its neighbours, which keeps edges short.
function orderColumns(view, columns, places) {
  const near = new Map(view.nodes.map((node) => [node, [[places.get(node), 0.01]]]));
  for (const { source, target, weight } of view.edges) {
    near.get(source).push([places.get(target), Math.abs(weight)]);
    near.get(target).push([places.get(source), Math.abs(weight)]);
  }
  for (let sweep = 0; sweep < (view.edges.length > MOST_DRAWN ? 2 : 30); sweep++) {
    for (const { nodes } of columns) {
      const pitch = Math.min(0.94 / nodes.length, 0.06);
      nodes
        .map((node) => [meanHeight(near.get(node)), node])
        .sort((a, b) => a[0] - b[0])
        .forEach(([, node], rank) => (places.get(node).y = 0.48 + pitch * (rank - (nodes.length - 1) / 2)));
    }
  }
}

class Scene {
  constructor(view, arrangement, toPixels, [width, height]) {
    const inside = ({ x, y }) => x > 0 && x < width && y > 0 && y < height;
    const inSight = (node) => inside(toPixels(arrangement.places.get(node)));
    const seen = view.edges.filter((edge) => inSight(edge.source) || inSight(edge.target));
    this.edges = strongest(seen, MOST_DRAWN);
    this.undrawn = seen.length - this.edges.length;
    const boxes = arrangement.bands.flatMap((band) => (band.few ? band.nodes : []));
    const nodes = this.undrawn ? new Set([...boxes, ...this.edges.flatMap(endsOf)]) : view.nodes;
    this.spots = new Map([...nodes].map((node) => {
      const place = arrangement.places.get(node);
      return [node, { ...place, ...toPixels(place), node, room: Math.max(width * (place.band?.room ?? 0), place.width / 2 + 30) }];
    }));
    this.visible = [...this.spots.values()].filter(inside);
    const size = Math.max(4, Math.min(9, 130 / Math.sqrt(this.visible.length + 1)));
    for (const spot of this.spots.values()) {
      Object.assign(spot, spot.width ? { boxed: true, height: BOX_HEIGHT } : { width: size, height: size });
    }
    this.columns = groupBy([...this.spots.values()].filter((spot) => spot.boxed), (spot) => spot.x);
    this.titles = arrangement.bands.map(({ layer, x }) => ({ layer, x: toPixels({ x, y: 0 }).x, y: height - 16 }));
    this.labels = this.fitLabels(view.centre, inside);
  }

  curve(edge) {
    const [a, b] = [this.spots.get(edge.source), this.spots.get(edge.target)];
    if (a.band === b.band && a.band && !a.band.cloud) return Scene.arc(a, b);
    const start = Scene.port(a, b);
    const end = Scene.port(b, a);
    const corners = [];
    for (const [x, boxes] of this.columns) {
      if (x <= a.x || x >= b.x) continue;
      // Cross a column between two boxes, never behind one.
      const wanted = start.y + ((end.y - start.y) * (x - start.x)) / (end.x - start.x);
      const gaps = boxes.flatMap((box) => [box.y - BOX_HEIGHT / 2 - 1, box.y + BOX_HEIGHT / 2 + 1]);
      const y = gaps.reduce((best, gap) => (Math.abs(gap - wanted) < Math.abs(best - wanted) ? gap : best));
      corners.push({ x: x - boxes[0].width / 2 - 8, y }, { x: x + boxes[0].width / 2 + 8, y });
    }
    return [start, ...corners.sort((p, q) => p.x - q.x), end];
  }

  static port(spot, towards) {
    const [dx, dy] = [towards.x - spot.x, towards.y - spot.y];
    if (spot.boxed) return { x: spot.x + (Math.sign(dx) * spot.width) / 2, y: spot.y + 5 * Math.tanh(dy / 200) };
    const step = spot.width / 2 / (Math.hypot(dx, dy) || 1);
    return { x: spot.x + step * dx, y: spot.y + step * dy };
  }

  static arc(a, b) {
    const bulge = Math.min(a.room - a.width / 2, 170) * Math.tanh(Math.abs(b.y - a.y) ** 0.7 / 70);
    return Array.from({ length: 21 }, (_, i) => ({
      x: a.x + a.width / 2 + bulge * Math.sin((Math.PI * i) / 20),
      y: a.y + ((b.y - a.y) * (1 - Math.cos((Math.PI * i) / 20))) / 2,
    }));
  }

  // Dots are labelled in order of importance, wherever the text covers no node and no other text.
  fitLabels(centre, inside) {
    const clash = (a, b) =>
      Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;
    const taken = [...this.visible, ...this.titles.map((title) => ({ ...title, width: 160, height: 20 }))];
    const labels = this.visible.filter((spot) => spot.boxed);
    const rank = ({ node }) => node.strength + (centre?.has(node) ? 1e9 : 0);
    const dots = this.visible.filter((spot) => !spot.boxed).sort((a, b) => rank(b) - rank(a));
    for (const spot of dots.slice(0, MOST_LABELS)) {
      const width = textWidth(shortened(spot.node.label)) + 4;
      const [dx, dy] = [(width + spot.width) / 2 + 1, 8 + spot.height / 2];
      const sides = spot.leftward || spot.band?.cloud === false ? [[-dx, 0]] : [[dx, 0], [-dx, 0], [0, dy], [0, -dy]];
      const label = sides
        .map(([x, y]) => ({ x: spot.x + x, y: spot.y + y, width, height: 14, node: spot.node }))
        .find((box) => inside({ x: box.x - width / 2, y: box.y }) && inside({ x: box.x + width / 2, y: box.y })
          && !taken.some((other) => clash(box, other)));
      if (label) {
        taken.push(label);
        labels.push(label);
      }
    }
    return labels;
  }

  nodeAt({ x, y }) {
    const covers = (box) => Math.abs(box.x - x) <= box.width / 2 + 2 && Math.abs(box.y - y) <= box.height / 2 + 2;
    return (this.visible.find(covers) ?? this.labels.find(covers))?.node;
  }
}
