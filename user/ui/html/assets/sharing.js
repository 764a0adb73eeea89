// The cache lines that threads contend for, and which bytes each thread touches.

const MOST_MAPPED_THREADS = 16;
const ALL_LINES = 'memtrace sharing --limit 0, with no filter, has all.';

/** @param {SharedLine} line */
function sharingKind({kind, mixed}) {
  if (!kind) return 'Sharing of unknown kind';
  const [name, other] = kind === 'false' ? ['False', 'true'] : ['True', 'false'];
  return `${name} sharing${mixed ? `, and some ${other}` : ''}`;
}

/** @param {LineAccess} access */
function threadName({comm, tid, pid}) {
  return `${comm ?? NOT_AVAILABLE} (${tid ?? pid ?? NOT_AVAILABLE})`;
}

/** @param {SharedLine} line */
function threadMap(line) {
  const known = line.accesses.filter(access => access.offset !== null);
  const threads = [...new Set(known.map(threadName))];
  // Writes come last, and so lie on top.
  known.sort((a, b) => Number(a.writes) - Number(b.writes));
  const strips = threads.slice(0, MOST_MAPPED_THREADS).map(thread => {
    const parts = known.filter(access => threadName(access) === thread)
                      .map(({offset, size, writes, typeoff}) => {
                        const element =
                            el('span', {class: writes ? 'touch c2' : 'touch c1', title: typeoff},
                               writes ? 'W' : 'R');
                        return {start: offset ?? 0, end: (offset ?? 0) + (size ?? 1), element};
                      });
    return lineStrip(thread, parts);
  });
  return threads.length > 0 &&
      el('div', {}, byteMap(strips),
         el('ul', {class: 'legend', 'aria-hidden': true}, legendItem('c2', 'W: writes'),
            legendItem('c1', 'R: only reads'),
            threads.length > strips.length &&
                el('li', {},
                   `${counted(threads.length - strips.length, 'more thread')} in the table`)));
}

/**
 * @param {Scene} scene
 * @param {SharedLine} line
 */
function accessTable(scene, line) {
  const most = Math.max(...line.accesses.map(access => access.samples));
  /** @param {number | null} value */
  const figure = value => cell(value === null ? null : count(value), 'number');
  const hasVariables = line.accesses.some(({variable}) => variable && variable[0] !== '[');
  const hasCallers = line.accesses.some(({caller}) => caller);
  const byOffset =
      [...line.accesses].sort((a, b) => (a.offset ?? LINE_BYTES) - (b.offset ?? LINE_BYTES));
  const rows = byOffset.map(access => {
    const samples = cell(count(access.samples), 'number share');
    samples.style.setProperty('--share', `${100 * access.samples / most}%`);
    return el(
        'tr', {}, samples,
        ...(line.inferred ? [] : [access.local_hitm, access.remote_hitm, access.peer].map(figure)),
        cell(access.offset === null ? null : hex(access.offset), 'number'), figure(access.size),
        cell(access.writes && access.op === 'load' ? 'load+store' : access.op),
        cell(threadName(access), 'name'),
        cell(linked(access.symbol_iaddr, namedCodeHref(scene, access)), 'name'),
        cell(access.srcline, 'name'), hasCallers && cell(access.caller ?? null, 'name'),
        hasVariables && cell(access.symbol_daddr, 'name'),
        cell(memberLink(scene, access.typeoff), 'name'));
  });
  const transfers = line.inferred ? [] : ['>Local HitM', '>Remote HitM', '>Peer'];
  return grid(
      'Accesses',
      [
        '>Samples', ...transfers, '>Offset', '>Size', 'Op', 'Thread', 'Code Symbol', 'Source:Line',
        ...(hasCallers ? ['Main Caller'] : []), ...(hasVariables ? ['Data Symbol'] : []),
        'Data Type Offset'
      ],
      el('tbody', {}, ...rows));
}

/**
 * @param {Scene} scene
 * @param {SharedLine} line
 */
function lineDetails(scene, line) {
  const unlisted = line.samples - sumOf(line.accesses.map(access => access.samples));
  return [
    heading(
        `${sharingKind(line)}: line ${line.address}${line.variable ? ` of ${line.variable}` : ''}`,
        `${percent(line.overhead)} of ${line.inferred ? 'CPU time' : 'sampled latency'}`,
        counted(line.samples, 'sample'), counted(line.threads, 'thread'),
        !!line.window && `on different CPUs within ${rounded(1000 * line.window)} ms`,
        line.alloc_site && `allocated at ${line.alloc_site}`),
    threadMap(line),
    accessTable(scene, line),
    notes([
      unlisted > 0 && leftOut(`accesses with ${counted(unlisted, 'sample')}`, ALL_LINES),
      line.inferred &&
          'Inferred from timer samples: ' +
              'threads were on the line at nearly the same time, and one wrote it.',
      line.pooled && 'It has too few samples to tell alone, and was judged with the lines like it.',
      !line.kind &&
          'A load took the line from another core, but no second thread was sampled on it.',
      'Time on a line is evidence, not a predicted saving. ' +
          'The first access takes the line\'s miss.',
    ]),
  ];
}

/** @param {Scene} scene */
function sharingSection(scene) {
  const {sharing} = scene.report;
  if (sharing.why_empty) return nothing(`${sharing.why_empty}.`);
  const remarks = ownNotes(scene, sharing.notes);
  if (sharing.hidden_lines)
    remarks.unshift(leftOut(counted(sharing.hidden_lines, 'contended line'), ALL_LINES));
  if (!sharing.lines.length) {
    const samples = counted(sharing.timer_samples + sharing.hardware_samples, 'sample');
    if (sharing.timer_samples)
      remarks.push(
          'Timer sampling sees a line only if a write to it takes samples. ' +
          'If you suspect one, sample for longer or raise --freq.');
    return nothing(
        sharing.hidden_lines ? 'No contended cache line is left to show.' :
                               `No contended cache lines among ${samples} with an address.`,
        ...remarks);
  }
  const picks = sharing.lines.map(({kind, variable, address, overhead}, item) => {
    const name = variable && variable[0] !== '[' ? variable : address;
    return {item, name: `${name} (${kind ?? 'unknown'})`, overhead};
  });
  return picker(scene, 'Lines', picks, item => lineDetails(scene, sharing.lines[item]), remarks);
}
