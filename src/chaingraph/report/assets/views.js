// What to show: the nodes and edges of each view of the network.
"use strict";

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const endsOf = (edge) => [edge.source, edge.target];
const heaviestFirst = (a, b) => Math.abs(b.weight) - Math.abs(a.weight);

function records(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, i) => Object.fromEntries(names.map((name) => [name, columns[name][i]])));
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

// The heaviest edges of each pair of layers in turn, or markers would crowd out all that is later.
function strongest(edges, most) {
  const blocks = [...groupBy(edges, ({ source, target }) => 1000 * source.layer + target.layer).values()];
  let turns = 0;
  for (let taken = 0; taken < Math.min(most, edges.length); turns++) {
    taken += blocks.filter((block) => block.length > turns).length;
  }
  return blocks.flatMap((block) => block.slice(0, turns)).sort(heaviestFirst);
}

function linked(tables) {
  const nodes = records(tables.nodes).map((node) => ({ ...node, strength: 0 }));
  const edges = records(tables.edges).sort(heaviestFirst);
  for (const edge of edges) {
    Object.assign(edge, { source: nodes[edge.source], target: nodes[edge.target] });
    endsOf(edge).forEach((node) => (node.strength += Math.abs(edge.weight)));
  }
  return { nodes, edges };
}

class Network {
  constructor(data) {
    this.layers = data.layers;
    this.measure = data.measure;
    Object.assign(this, linked(data));
    this.outline = { ...data.outline, ...linked(data.outline) };
    const inModules = this.nodes.filter((node) => node.module > 0);
    this.modules = groupBy(inModules.sort((a, b) => a.layer - b.layer || a.module - b.module), (node) => this.home(node));
  }

  home({ layer, module }) {
    return this.layers[layer] + (module ? ` module ${module}` : "");
  }

  // Whole names win over parts of names and of annotations.
  find(query) {
    const wanted = query.trim().toLowerCase();
    const spellings = (node) =>
      [node.name, node.label, `${this.layers[node.layer]}:${node.name}`].map((s) => s.toLowerCase());
    const exact = this.nodes.filter((node) => spellings(node).includes(wanted));
    const inPart = (node) => `${node.name}\n${node.label}\n${node.note}`.toLowerCase().includes(wanted);
    return exact.length ? exact : this.nodes.filter(inPart);
  }

  passing(least) {
    return this.edges.filter((edge) => Math.abs(edge.weight) >= least);
  }

  whole(least) {
    const edges = this.passing(least);
    return { nodes: [...new Set(edges.flatMap(endsOf))], edges };
  }

  // The centre with its edges, and what earlier layers send to its parents.
  // If `closed`, edges to the rest of its own layer are left out.
  around(members, least, closed = false) {
    const centre = new Set(members);
    const passing = this.passing(least);
    const sentTo = (nodes, { source, target }) => nodes.has(target) && source.layer < target.layer;
    const parents = new Set(passing.filter((edge) => sentTo(centre, edge)).map((edge) => edge.source));
    const touches = ({ source, target }) => centre.has(source) + centre.has(target) > (closed && source.layer === target.layer);
    const edges = passing.filter((edge) => touches(edge) || sentTo(parents, edge));
    return { nodes: [...new Set([...members, ...edges.flatMap(endsOf)])], edges, centre };
  }

  overview(least) {
    const edges = this.outline.edges.filter((link) => link.heaviest >= least);
    return { ...this.outline, edges, listed: this.passing(least) };
  }
}
