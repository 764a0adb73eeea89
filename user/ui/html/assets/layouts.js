// The layout of each sampled type: its members' shares, its holes and its cache lines.

const LINE_BYTES = 64;
/** A larger type's map has only the lines with samples. */
const MOST_MAPPED_LINES = 16;

/** @param {Member} member */
function isUnused(member) {
  return member.kind === 'hole' || member.kind === 'padding';
}

/** @param {Member} member */
function memberText(member) {
  if (member.kind === 'undecided') return 'no one member';
  if (!isUnused(member)) return member.declaration ?? NOT_AVAILABLE;
  const size = member.bit_size ? counted(member.bit_size, 'bit') : counted(member.size, 'byte');
  return `${member.kind} of ${size}`;
}

/**
 * One cache line of a map, with the bytes of each part in it.
 * @param {string} label
 * @param {{start: number, end: number, element: HTMLElement}[]} parts In bytes from its start.
 */
function lineStrip(label, parts) {
  const inside =
      parts.filter(({start, end}) => end > 0 && start < LINE_BYTES).map(({start, end, element}) => {
        const from = Math.max(start, 0);
        return placed(element, from / LINE_BYTES, (Math.min(end, LINE_BYTES) - from) / LINE_BYTES);
      });
  return [
    el('span', {class: 'muted', title: label}, label), el('div', {class: 'strip'}, ...inside)
  ];
}

/**
 * The table below says the same, so a screen reader is spared it.
 * @param {HTMLElement[][]} strips
 */
function byteMap(strips) {
  const ruler = [el('span'), axis(part => hex(part * LINE_BYTES))];
  return el('div', {class: 'bytes', 'aria-hidden': true}, ...ruler, ...strips.flat());
}

/** @param {Layout} layout */
function layoutMap(layout) {
  const leaves = layout.members.filter(member => member.leaf && member.kind !== 'undecided');
  const most = Math.max(...leaves.map(member => member.percent ?? 0), 1);
  const all = Math.ceil(layout.size / LINE_BYTES);
  const sampled =
      [...new Set(leaves.filter(member => member.samples).map(member => member.cache_line))];
  const lines =
      all <= MOST_MAPPED_LINES ? [...Array(all).keys()] : sampled.slice(0, MOST_MAPPED_LINES);
  /** @param {Member} member */
  const box = member => {
    const title = `${memberText(member)}: ${percent(member.percent ?? 0)}`;
    const element = el('span', {class: isUnused(member) && 'unused', title}, member.name);
    element.style.setProperty(
        '--heat', String(member.samples ? 0.15 + 0.85 * (member.percent ?? 0) / most : 0));
    return element;
  };
  // Of the members of a union, which lie on top of each other, the hottest shows.
  leaves.sort((a, b) => a.samples - b.samples);
  return byteMap(lines.map(line => {
    const parts =
        leaves.filter(member => member.cache_line <= line && line <= member.last_cache_line)
            .map(member => {
              const start = member.offset - line * LINE_BYTES;
              return {start, end: start + member.size, element: box(member)};
            });
    return lineStrip(`line ${line}`, parts);
  }));
}

/**
 * The hottest instruction on a member, among the rows of the page.
 * @param {Scene} scene
 * @param {Layout} layout
 * @returns {(member: Member) => Child}
 */
function hottestAccess(scene, layout) {
  /** @param {Table} table */
  const keyOf = table => table.columns.findIndex(({name}) => name === 'symbol_iaddr');
  const table = scene.event.tables.find(each => keyOf(each) >= 0);
  const rows =
      (table?.rows ??
       []).filter(row => row.layout?.type === layout.type && row.layout.size === layout.size);
  rows.sort((a, b) => b.overhead - a.overhead);
  return member => {
    const row = member.samples && member.leaf &&
        rows.find(each => holds(member, each.layout?.offset ?? -1));
    return table && row ? linked(cellText(row.cells[keyOf(table)]), codeHref(scene, row)) : '';
  };
}

/**
 * @param {Member} member
 * @param {number} offset
 */
function holds(member, offset) {
  return member.offset <= offset && offset < member.offset + Math.max(member.size, 1);
}

/**
 * @param {Member} member
 * @param {Child} access
 */
function memberRow(member, access) {
  const offset = hex(member.offset) + (member.bit_size ? `:${member.bit_offset}` : '');
  const figures = [member.samples, member.loads, member.stores].map(
      value => cell(member.samples ? value === null ? null : count(value) : '', 'number'));
  const straddles =
      member.leaf && member.size <= LINE_BYTES && member.last_cache_line > member.cache_line;
  const text = cell('  '.repeat(member.depth - 1) + memberText(member));
  if (straddles && !isUnused(member)) text.append(el('span', {class: 'muted'}, '  (on two lines)'));
  return el(
      'tr', {class: isUnused(member) ? 'unused' : !member.samples && 'muted'},
      member.samples ? shareCell(member.percent) : cell(''), cell(offset, 'number'),
      cell(count(member.size), 'number'), text, ...figures, cell(access ?? '', 'name'));
}

/**
 * @param {Scene} scene
 * @param {Layout} layout
 * @param {string} at
 */
function memberTable(scene, layout, at) {
  const headers =
      ['>Share', '>Offset', '>Size', 'Member', '>Samples', '>Loads', '>Stores', 'Hottest access'];
  const accessOf = hottestAccess(scene, layout);
  const target = at &&
      layout.members.find(member => member.leaf && member.samples && holds(member, Number(at)));
  const body = el('tbody');
  let line = -1;
  for (const member of layout.members) {
    if (member.cache_line > line && layout.size > LINE_BYTES) {
      line = member.cache_line;
      body.append(
          el('tr', {class: 'divider'}, el('td', {colspan: headers.length}, `cache line ${line}`)));
    }
    const row = memberRow(member, accessOf(member));
    body.append(member === target ? markTarget(row) : row);
  }
  return grid('Members', headers, body);
}

/**
 * @param {Scene} scene
 * @param {Layout} layout
 * @param {string} at
 */
function layoutDetails(scene, layout, at) {
  const {holes, hole_bits, padding, members} = layout;
  return [
    heading(
        layout.type, percent(layout.overhead), counted(layout.samples, 'sample'),
        counted(layout.size, 'byte'),
        !!holes && `${counted(holes, 'hole')} of ${counted((hole_bits ?? 0) / 8, 'byte')}`,
        !!padding && `${counted(padding, 'byte')} of padding`),
    members.length > 0 && layoutMap(layout),
    members.length > 0 && memberTable(scene, layout, at),
    notes([
      members.length ? 'Cache lines are as they fall if the type starts on one. ' +
              'Within a line, the first member touched takes the miss.' :
                       'It has no members.',
      !layout.complete && 'It is too large or too deep to list whole.',
    ]),
  ];
}

/** @param {Scene} scene */
function layoutsSection(scene) {
  const {types, events, hidden_types} = scene.report.layouts;
  const untyped = events[scene.event.index];
  const picks = types.flatMap(
      ({type, event, overhead}, item) =>
          event === scene.event.name ? [{item, name: type, overhead}] : []);
  const colder =
      leftOut(counted(hidden_types, 'colder type'), 'memtrace annotate --data-type shows any.');
  const missing = hidden_types ? [colder] : [];
  if (scene.event.why_empty) return noRows(scene);
  if (!picks.length) {
    return nothing(
        'No sampled access has a known type. ' +
            'Types come from debug information: build with -g, or give --debug-dir.',
        ...missing, ...scene.report.layouts.notes);
  }
  picks.sort((a, b) => b.overhead - a.overhead);
  return picker(scene, 'Types', picks, (item, at) => layoutDetails(scene, types[item], at), [
    untyped.untyped_samples > 0 &&
        `${percent(untyped.untyped_overhead ?? 0)} is at accesses of no known type.`,
    ...missing,
    ...ownNotes(scene, scene.report.layouts.notes),
  ]);
}
