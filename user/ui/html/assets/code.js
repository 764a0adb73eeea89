// The hottest functions, instruction by instruction, with their source.

const HOT_PERCENT = 5;

/**
 * The columns that a listing has only if one of its instructions has a value for them.
 * @type {{header: string, of: (line: Instruction, samples: LineSamples | null, scene: Scene) =>
 *     Child}[]}
 */
const CODE_COLUMNS = [
  {header: '>Latency', of: (_, samples) => samples?.latency?.toFixed(1)},
  {header: '>IPC', of: (_, samples) => samples?.ipc?.toFixed(2)},
  {header: '>Cycles', of: (_, samples) => samples?.cycles?.toString()},
  {header: 'Op', of: (_, samples) => samples?.op},
  {header: 'Level', of: (_, samples) => samples?.mem},
  {
    header: 'Variable',
    of: (_, samples) =>
        samples?.variable && el('span', {}, samples.variable, samples.inferred && inferredMark()),
  },
  {header: 'Member', of: (line, _, scene) => line.typeoff && memberLink(scene, line.typeoff)},
  {header: 'Origin', of: line => line.origin},
];

/**
 * @param {Scene} scene
 * @param {Instruction} line
 */
function samplesOf(scene, line) {
  return line.events?.[scene.place.event] ?? null;
}

/**
 * @param {Scene} scene
 * @param {number} item
 * @param {Instruction} line
 * @param {Set<string>} shown The offsets that the listing has.
 */
function instructionText(scene, item, {at, text, jump}, shown) {
  const [, operation, target] = text?.match(/^(\S+ +)(.*)$/) ?? [];
  if (!jump || !target || !shown.has(jump)) return text;
  const arrow =
      el('span', {'aria-hidden': true}, BigInt(jump) > BigInt(at) ? ' \u2193' : ' \u2191');
  return el('span', {}, operation, linked(target, hrefOf(scene, 'code', item, jump)), arrow);
}

/**
 * @param {Scene} scene
 * @param {SourceLine | Gap} line
 * @param {number} columns How many it spans.
 */
function interlude(scene, line, columns) {
  if ('gap' in line) {
    const share = line.percents[scene.place.event];
    const text =
        `${counted(line.gap, 'instruction')} left out${share ? `, with ${percent(share)}` : ''}`;
    return el('tr', {class: 'divider'}, el('td', {colspan: columns + 3}, text));
  }
  const place = `${line.file ?? NOT_AVAILABLE}:${line.line}`;
  return el(
      'tr', {class: 'source'}, el('td', {colspan: 3, class: 'number muted', title: place}, place),
      el('td', {colspan: columns}, line.source));
}

/**
 * @param {Scene} scene
 * @param {number} item
 * @param {string} at
 */
function listingTable(scene, item, at) {
  const {lines} = scene.report.code.functions[item];
  const instructions = lines.flatMap(line => 'at' in line ? [line] : []);
  const shown = new Set(instructions.map(line => line.at));
  const columns = CODE_COLUMNS.filter(
      column => instructions.some(line => column.of(line, samplesOf(scene, line), scene)));
  const rows = lines.map(line => {
    if (!('at' in line)) return interlude(scene, line, columns.length + 1);
    const samples = samplesOf(scene, line);
    const row =
        el('tr', {
          class: samples?.samples ? samples.percent >= HOT_PERCENT && 'hot' : 'muted',
          'data-percent': samples?.samples ? samples.percent : null
        },
           samples?.samples ? shareCell(samples.percent) : cell(''),
           cell(samples?.samples ? count(samples.samples) : '', 'number'),
           cell(line.at, 'number muted'),
           cell(instructionText(scene, item, line, shown), 'instruction'),
           ...columns.map(
               ({header, of}) =>
                   cell(of(line, samples, scene) || '', header[0] === '>' ? 'number' : 'name')));
    return line.at === at ? markTarget(row) : row;
  });
  return grid(
      'Instructions',
      ['>Share', '>Samples', '>Offset', 'Instruction', ...columns.map(({header}) => header)],
      el('tbody', {}, ...rows));
}

/**
 * Goes to the hottest instruction, and then to the next hottest.
 * @param {HTMLElement} table
 */
function hotStepper(table) {
  const rows = [...table.querySelectorAll('tr')].filter(row => row.dataset.percent);
  let rank = 0;
  rows.sort((a, b) => Number(b.dataset.percent) - Number(a.dataset.percent));
  // A long function starts with its hottest part in view, unless a link led to another.
  requestAnimationFrame(() => {
    if (rows.length && !table.querySelector('.target') &&
        rows[0].offsetTop > 0.8 * table.clientHeight)
      table.scrollTop = rows[0].offsetTop - table.clientHeight / 2;
  });
  return rows.length > 0 && button('Next hottest', () => {
           const row = rows[rank++ % rows.length];
           table.querySelector('.target')?.classList.remove('target');
           reveal(markTarget(row));
         }, {id: 'hottest', 'aria-keyshortcuts': 'h', title: 'Key h'});
}

/**
 * @param {Scene} scene
 * @param {number} item
 * @param {string} at
 */
function listingDetails(scene, item, at) {
  const listing = scene.report.code.functions[item];
  const {overhead, samples} = listing.events[scene.place.event];
  const table = listingTable(scene, item, at);
  const source = el('input', {type: 'checkbox', checked: true});
  source.addEventListener('change', () => table.classList.toggle('bare', !source.checked));
  return [
    heading(
        listing.symbol ?? NOT_AVAILABLE, listing.dso, percent(overhead),
        counted(samples, 'sample')),
    notes(listing.notes),
    el('div', {class: 'toolbar'}, hotStepper(table),
       listing.lines.some(line => 'source' in line) && el('label', {}, source, 'Source')),
    table,
    notes([
      'Shares are of the function.',
      !!table.querySelector('abbr') && '* The data is inferred.',
      listing.lines.some(line => 'gap' in line) &&
          'The function is long, so only its hottest parts are here. ' +
              'memtrace annotate shows it whole.',
    ]),
  ];
}

/** @param {Scene} scene */
function codeSection(scene) {
  const {functions, hidden_functions} = scene.report.code;
  const missing =
      leftOut(counted(hidden_functions, 'colder function'), 'memtrace annotate SYMBOL shows any.');
  const picks = functions.flatMap(({symbol, events}, item) => {
    const {overhead, samples} = events[scene.place.event];
    return samples || item === scene.place.item ?
        [{item, name: symbol ?? NOT_AVAILABLE, overhead}] :
        [];
  });
  if (!picks.length)
    return hidden_functions && !scene.event.why_empty ? nothing(missing) : noRows(scene);
  picks.sort((a, b) => b.overhead - a.overhead);
  return picker(
      scene, 'Functions', picks, (item, at) => listingDetails(scene, item, at),
      [hidden_functions > 0 && missing]);
}
