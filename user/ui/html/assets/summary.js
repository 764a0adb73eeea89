// What was measured, what was found, and what to keep in mind.

const TIME_SPLIT = ['Wide accesses', 'Narrow or unknown accesses', 'Other', 'Kernel'];
const TIME_SPLIT_COLORS = ['c0', 'c1', 'rest', 'c2'];
const TOP_ROWS = 8;

/**
 * @param {string} title
 * @param {Child[]} children
 */
function block(title, ...children) {
  return children.some(Boolean) && el('section', {}, el('h2', {}, title), ...children);
}

/**
 * @param {string} color A class.
 * @param {Child[]} label
 */
function legendItem(color, ...label) {
  return el('li', {}, el('span', {class: `swatch ${color}`}), ...label);
}

/** @param {number[]} shares */
function timeSplit(shares) {
  const parts = shares.map((share, i) => {
    const part = el('span', {class: TIME_SPLIT_COLORS[i], title: TIME_SPLIT[i]});
    part.style.width = `${share}%`;
    return part;
  });
  const items = shares.map(
      (share, i) => legendItem(TIME_SPLIT_COLORS[i], TIME_SPLIT[i], el('b', {}, percent(share))));
  return el(
      'div', {}, el('div', {class: 'split', 'aria-hidden': true}, ...parts),
      el('ul', {class: 'legend'}, el('li', {}, 'CPU time:'), ...items));
}

/**
 * Sentences, among which those that begin with a blank are the lines of a table.
 * @param {string[]} lines
 */
function sentencesAndTable(lines) {
  const [headers, ...rows] =
      lines.filter(line => line[0] === ' ').map(line => line.trim().split(/ {2,}/));
  const body = el(
      'tbody', {},
      ...rows.map(row => el('tr', {}, ...row.map((text, i) => cell(text, i ? 'number' : 'name')))));
  return [
    notes(lines.filter(line => line[0] !== ' ')),
    headers && grid(headers[0], headers.map((text, i) => i ? `>${text}` : text), body),
  ];
}

/**
 * @param {Scene} scene
 * @param {Finding} finding
 */
function findingItem({report, place}, finding) {
  const index = Math.max(0, report.events.findIndex(event => event.name === finding.event));
  const scene = {report, event: report.events[index], place: {...place, event: index}};
  const line = report.sharing.lines.findIndex(each => each.address === finding.address);
  const links = [
    linked(finding.symbol_iaddr, namedCodeHref(scene, finding)),
    memberLink(scene, finding.typeoff),
    line >= 0 && linked(`line ${finding.address}`, hrefOf(scene, 'sharing', line)),
    finding.kind === 'phase' && linked('heat map', hrefOf(scene, 'heat')),
  ].filter(link => link instanceof Node);
  return el(
      'li', {}, el('b', {class: 'figure'}, percent(finding.overhead)),
      el('div', {}, el('p', {}, finding.text),
         finding.remedy && el('p', {}, el('b', {}, 'Remedy: '), finding.remedy),
         links.length > 0 && el('p', {class: 'see'}, ...links)));
}

/** @param {Scene} scene */
function findingList(scene) {
  const {findings} = scene.report;
  if (!findings?.length)
    return el(
        'p', {class: 'muted'},
        'None: no pattern that memtrace knows stands out. The rows show where the samples are.');
  return el('ol', {class: 'findings'}, ...findings.map(finding => findingItem(scene, finding)));
}

/** @param {Scene} scene */
function topRows(scene) {
  const {tables} = scene.event;
  const index = tables[0].title === 'Default' && tables[1]?.title === 'Instruction' ? 1 : 0;
  const {columns, rows} = tables[index];
  if (!rows.length) return false;
  const top = rows.slice(0, TOP_ROWS);
  const full = Math.max(...top.map(row => row.overhead));
  const headers = columns.map(column => (column.numeric ? '>' : '') + column.header);
  const body = el('tbody', {}, ...top.map(row => tableRow(scene, columns, row, full)));
  return block(
      'Top rows', grid('Top rows', headers, body),
      el('p', {}, linked(`All ${counted(rows.length, 'row')}`, hrefOf(scene, 'table', index))));
}

/** @param {Scene} scene */
function summarySection(scene) {
  const {event, report} = scene;
  // The bar says the same.
  const source = event.source.filter(line => !(event.time_split && line.startsWith('CPU time: ')));
  return el(
      'div', {}, event.timeline && timelineChart(scene, event.timeline),
      block(
          event.headline[0], el('p', {class: 'facts'}, event.headline.slice(1).join('. ')),
          event.time_split && timeSplit(event.time_split), ...sentencesAndTable(source)),
      block('Findings', findingList(scene)), topRows(scene),
      block('Caveats and notes', notes([...event.caveats, ...report.run.notes])));
}
