// Asks the daemon that serves the page for another stretch of time.

const PRESETS =
    [['15m', '15m'], ['1h', '1h'], ['6h', '6h'], ['1d', '1d'], ['7d', '7d'], ['All', '3650d']];

/**
 * The page's own URL with some parameters changed. An empty one is removed.
 * @param {Record<string, string>} changes
 */
function queryWith(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value)
      query.set(name, value);
    else
      query.delete(name);
  }
  return `?${query}`;
}

/**
 * A date and time without a zone is the reader's, as all on the page are, and not the server's.
 * @param {string} typed
 */
function withZone(typed) {
  const [, day, time] = typed.match(/^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?$/i) ?? [];
  const date = new Date(`${day}T${time ?? '00:00'}`);
  // Date turns February 30 into March 2, which is better left for the server to refuse.
  const exists = !isNaN(date.getTime()) && localTime(date.getTime()).startsWith(day);
  return exists ? date.toISOString().replace('.000', '') : typed;
}

/**
 * @param {string} name
 * @param {string} example
 */
function rangeInput(name, example) {
  const given = new URLSearchParams(location.search).get(name) ?? '';
  const time = /^\d{4}-.*:[\d.]+Z$/.test(given) ? Date.parse(given) : NaN;
  const value = isNaN(time) ? given : localTime(time);
  return el('input', {name, value, placeholder: example, size: 22, autocomplete: 'off'});
}

/**
 * Loads another range, and stays in the section. What was picked in that may be gone.
 * @param {string} since
 * @param {string} until
 */
function askFor(since, until) {
  const query = queryWith({since, until});
  const section = location.hash.split('/').slice(0, 2).join('/');
  // A browser that is sent to where it is asks for nothing.
  if (query === (location.search || '?'))
    location.reload();
  else
    location.assign(query + section);
}

function rangeForm() {
  const since = rangeInput('since', '2h, or YYYY-MM-DD hh:mm');
  const until = rangeInput('until', 'now');
  const presets = PRESETS.map(([label, span]) => {
    const isCurrent = since.value === span && !until.value;
    const link =
        el('a', {href: queryWith({since: span, until: ''}), 'aria-current': isCurrent}, label);
    link.addEventListener('click', event => {
      event.preventDefault();
      askFor(span, '');
    });
    return link;
  });
  const form =
      el('form', {id: 'range', class: 'toolbar', 'aria-label': 'Time range'},
         el('label', {}, 'Since', since), el('label', {}, 'Until', until),
         el('button', {type: 'submit'}, 'Show'),
         el('div', {class: 'choice', role: 'group', 'aria-label': 'The last'}, ...presets));
  form.addEventListener('submit', event => {
    event.preventDefault();
    askFor(withZone(since.value.trim()), withZone(until.value.trim()));
  });
  return form;
}
