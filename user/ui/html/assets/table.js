// An event's rows, to be sorted and filtered.

/** More rows than this are drawn on request, so that each key of the filter answers at once. */
const ROWS_AT_ONCE = 200;

/** @param {Cell} value */
function cellText(value) {
  return Array.isArray(value) ? value[0] : value;
}

/**
 * @param {Scene} scene
 * @param {Column} column
 * @param {Row} row
 */
function cellHref(scene, column, row) {
  if (['symbol', 'symbol_iaddr'].includes(column.name)) return codeHref(scene, row);
  return ['type', 'typeoff'].includes(column.name) ? layoutHref(scene, row.layout) : null;
}

/**
 * @param {Scene} scene
 * @param {Column[]} columns
 * @param {Row} row
 * @param {number} full The overhead that fills a bar.
 */
function tableRow(scene, columns, row, full) {
  const marked = columns.findIndex(({name}) => /^(variable|symbol_daddr|alloc_site)$/.test(name));
  return el('tr', {}, ...columns.map((column, index) => {
    const text = cellText(row.cells[index]);
    const element = column.name === 'overhead' ?
        shareCell(row.overhead, full) :
        cell(linked(text, cellHref(scene, column, row)), column.numeric ? 'number' : 'name');
    if (text && text.length > 30) element.title = text;
    if (row.inferred && index === (marked < 0 ? columns.length - 1 : marked))
      element.append(inferredMark());
    return element;
  }));
}

function inferredMark() {
  return el('abbr', {title: 'inferred'}, '*');
}

/**
 * Unknown values come last, either way.
 * @param {Cell} a
 * @param {Cell} b
 * @param {number} direction
 */
function compareCells(a, b, direction) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  const [left, right] = [a, b].map(value => Array.isArray(value) ? value[1] : value.toLowerCase());
  return direction * (Number(left > right) - Number(left < right));
}

/**
 * A row passes if it shows each word, and none of those that begin with a minus.
 * @param {Row[]} rows
 * @param {string} typed
 */
function filterRows(rows, typed) {
  const words = typed.toLowerCase().split(/\s+/).filter(word => word && word !== '-');
  return rows.filter(row => {
    const text = row.cells.map(value => cellText(value) ?? NOT_AVAILABLE).join('\n').toLowerCase();
    return words.every(
        word => word[0] === '-' ? !text.includes(word.slice(1)) : text.includes(word));
  });
}

/**
 * @param {Column[]} columns
 * @param {(column: number, direction: number) => void} sort
 */
function sortingHeaders(columns, sort) {
  const headers = columns.map((column, index) => {
    const press = () => {
      const was = headers[index].getAttribute('aria-sort');
      const descends = was ? was === 'ascending' : column.numeric;
      headers.forEach(header => header.removeAttribute('aria-sort'));
      headers[index].setAttribute('aria-sort', descends ? 'descending' : 'ascending');
      sort(index, descends ? -1 : 1);
    };
    return el(
        'th', {scope: 'col', class: column.numeric && 'number'},
        button(column.header, press, {title: column.help}));
  });
  return headers;
}

/**
 * @param {Scene} scene
 * @param {Table} table
 * @param {HTMLInputElement} filter
 * @param {HTMLElement} status
 */
function sortableTable(scene, table, filter, status) {
  const sorted = [...table.rows];
  const full = table.rows.reduce((most, row) => Math.max(most, row.overhead), 0);
  const body = el('tbody');
  const hasCallers = table.rows.some(row => row.callers);
  let drawn = 0;
  const more = button('Show more', () => draw(drawn + 5 * ROWS_AT_ONCE), {class: 'more'});
  const draw = (limit = ROWS_AT_ONCE) => {
    const rows = filterRows(sorted, filter.value);
    const sum = rows.reduce((total, row) => total + row.overhead, 0);
    body.replaceChildren(...rows.slice(0, limit).map(row => {
      const element = tableRow(scene, table.columns, row, full);
      return hasCallers ? withCallers(element, row) : element;
    }));
    drawn = body.rows.length;
    status.textContent =
        `${count(rows.length)} of ${counted(sorted.length, 'row')}, ${percent(sum)}`;
    more.textContent = `Show more (${count(rows.length - drawn)} left)`;
    more.hidden = rows.length <= limit;
  };
  const headers = sortingHeaders(table.columns, (column, direction) => {
    sorted.sort((a, b) => compareCells(a.cells[column], b.cells[column], direction));
    draw();
  });
  if (sorted.every((row, i) => !i || row.overhead <= sorted[i - 1].overhead))
    headers[table.columns.findIndex(({name}) => name === 'overhead')]?.setAttribute(
        'aria-sort', 'descending');
  const omitted =
      `${counted(table.omitted_rows, 'more row')} with ${percent(table.omitted_overhead)}`;
  filter.oninput = () => draw();
  draw();
  const heads = hasCallers ? [el('td'), ...headers] : headers;
  return el('div', {}, grid('Rows', heads, body), more, notes([
              hasCallers && 'The arrow before a heavy row shows its main callers, nearest first.',
              table.omitted_rows > 0 && leftOut(omitted, '--format csv has every row.'),
              !!scene.event.time_split?.[2] &&
                  'No row has the CPU time at no memory access, which the summary calls Other.',
              table.rows.some(row => row.inferred) && '* The data is inferred.',
            ]));
}

/**
 * Why an event has no rows.
 * @param {Scene} scene
 */
function noRows({event}) {
  return event.why_empty ? nothing(`No samples: ${event.why_empty}.`) :
                           nothing('There are no rows to show.', ...event.caveats);
}

/** @param {Scene} scene */
function tableSection(scene) {
  const {tables} = scene.event;
  if (!tables.some(table => table.rows.length)) return noRows(scene);
  const filter = searchBox('Filter: words, or -word', decodeTyped(scene.place.at));
  const status = el('span', {role: 'status', class: 'muted'});
  const holder = el('div');
  let chosen = clampIndex(scene.place.item, tables.length);
  const keep = () => remember(scene, chosen, encodeURIComponent(filter.value));
  const draw = () => holder.replaceChildren(sortableTable(scene, tables[chosen], filter, status));
  const groups = choice('Group by', tables.map(table => table.title), chosen, index => {
    chosen = index;
    keep();
    draw();
  });
  filter.addEventListener('change', keep);
  draw();
  return el('div', {}, el('div', {class: 'toolbar'}, groups, filter, status), holder);
}

/** @param {string} encoded */
function decodeTyped(encoded) {
  return new URLSearchParams(`text=${encoded}`).get('text');
}
