// What to show: the nodes and edges of each view of the network.
"use strict";

const MOST_ROWS = 45;
const MOST_MODULES = 30;
const MOST_MODULE_LINKS = 90;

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

class Network {
  constructor(data) {
    this.layers = data.layers;
    this.measure = data.measure;
    this.nodes = records(data.nodes).map((node) => ({ ...node, strength: 0 }));
    this.edges = records(data.edges).sort(heaviestFirst);
    for (const edge of this.edges) {
      edge.source = this.nodes[edge.source];
      edge.target = this.nodes[edge.target];
      edge.source.strength += Math.abs(edge.weight);
      edge.target.strength += Math.abs(edge.weight);
    }
    const inModules = this.nodes.filter((node) => node.module > 0);
    this.modules = [...groupBy(inModules, (node) => `${node.layer} ${node.module}`).values()]
      .map((members) => this.describeModule(members))
      .sort((a, b) => a.layer - b.layer || a.module - b.module);
  }

  describeModule(members) {
    members.sort((a, b) => b.strength - a.strength);
    const { layer, module } = members[0];
    const names = (count) => members.slice(0, count).map((node) => node.label).join(", ");
    const summary = {
      layer, module, members,
      name: `${this.layers[layer]} module ${module}`.trim(),
      label: `${module} · ${names(1)}${members.length > 1 ? ` +${(members.length - 1).toLocaleString("en")}` : ""}`,
      note: `${counted(members.length, "variable")}: ${names(8)}${members.length > 8 ? ", …" : ""}`,
      strength: members.length,
      v: 1 - module / members.length,
    };
    members.forEach((node) => (node.group = summary));
    return summary;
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
  around(members, least) {
    const centre = new Set(members);
    const passing = this.passing(least);
    const sentTo = (nodes, { source, target }) => nodes.has(target) && source.layer < target.layer;
    const parents = new Set(passing.filter((edge) => sentTo(centre, edge)).map((edge) => edge.source));
    const edges = passing.filter((edge) => centre.has(edge.source) || centre.has(edge.target) || sentTo(parents, edge));
    return { nodes: [...new Set([...members, ...edges.flatMap(endsOf)])], edges, centre };
  }

  // The largest modules of each layer, joined by the summed weights of their members' edges.
  overview(least) {
    const largest = (modules) => modules.sort((a, b) => b.strength - a.strength).slice(0, MOST_MODULES);
    const nodes = [...groupBy(this.modules, (module) => module.layer).values()].flatMap(largest);
    const place = new Map(nodes.map((module, i) => [module, i]));
    const listed = this.passing(least);
    const ends = (edge) => endsOf(edge).map((node) => place.get(node.group));
    const between = listed.filter((edge) => ends(edge)[0] - ends(edge)[1]);
    const edges = [...groupBy(between, (edge) => String(ends(edge).sort())).values()].map((group) => ({
      source: group[0].source.group,
      target: group[0].target.group,
      arrow: group[0].source.layer < group[0].target.layer,
      weight: group.reduce((sum, edge) => sum + Math.abs(edge.weight), 0),
      count: group.length,
    }));
    return { nodes, edges: edges.sort(heaviestFirst).slice(0, MOST_MODULE_LINKS), listed, links: edges.length };
  }
}
