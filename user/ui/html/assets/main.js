// The frame around the sections, and the way from one to another.

/** @type {{name: string, title: string, draw: (scene: Scene) => HTMLElement}[]} */
const SECTIONS = [
  {name: 'summary', title: 'Summary', draw: summarySection},
  {name: 'table', title: 'Table', draw: tableSection},
  {name: 'flame', title: 'Flame graph', draw: flameSection},
  {name: 'heat', title: 'Heat map', draw: heatSection},
  {name: 'layouts', title: 'Layouts', draw: layoutsSection},
  {name: 'sharing', title: 'Contended lines', draw: sharingSection},
  {name: 'code', title: 'Code', draw: codeSection},
];

/** @param {Report} report */
function runFacts({run, served}) {
  const filters = Object.entries(run.filters).filter(([, names]) => names.length);
  const time = run.start && `${timeSpan(run.start, run.end)} ${zoneName(run.start)}`;
  return [
    ...[run.host, time].map(fact => !!fact && el('span', {class: 'muted'}, fact)),
    ...filters.map(
        ([option, names]) =>
            el('span', {class: 'filter'}, `--${option} ${names.join(',')}`,
               served &&
                   el('a', {href: queryWith({[option]: ''}), 'aria-label': `Remove --${option}`},
                      '\u00d7'))),
  ];
}

/** @param {Child[]} children */
function banner(...children) {
  return el(
      'div', {class: 'banner'}, el('span', {class: 'brand'}, 'memtrace'), ...children,
      themeToggle());
}

/**
 * @param {string} title
 * @param {Place} place
 * @param {boolean} isCurrent
 * @param {string} [key]
 */
function tab(title, place, isCurrent, key) {
  return el(
      'a', {
        href: fragmentOf(place),
        'aria-current': isCurrent && 'page',
        'aria-keyshortcuts': key,
        title: key && `Key ${key}`
      },
      title);
}

/**
 * Where the command that wrote the page leads, with an event that has samples of what it named.
 * @param {Report} report
 * @returns {Place}
 */
function openingPlace({opening: {section, is_named}, events, code, layouts}) {
  if (!is_named) return {section, event: 0, item: -1, at: ''};
  const event = section === 'code' ? code.functions[0].events.findIndex(({samples}) => samples) :
                                     events.findIndex(({name}) => name === layouts.types[0].event);
  return {section, event: Math.max(event, 0), item: 0, at: ''};
}

/**
 * @param {Report} report
 * @param {HTMLElement} nav
 * @param {HTMLElement} main
 */
function showPlace(report, nav, main) {
  const asked = location.hash ? placeOf(location.hash, report.events.length) : openingPlace(report);
  const section = SECTIONS.find(each => each.name === asked.section) ?? SECTIONS[0];
  const place = {...asked, section: section.name};
  const top = {...place, item: -1, at: ''};
  const sections = SECTIONS.map(
      (each, i) => tab(each.title, {...top, section: each.name}, each === section, `${i + 1}`));
  const events =
      report.events.map((each, event) => tab(each.name, {...top, event}, event === place.event));
  nav.replaceChildren(el('div', {class: 'tabs'}, ...sections));
  if (events.length > 1)
    nav.append(
        el('div', {
          class: 'choice',
          id: 'events',
          role: 'group',
          'aria-label': 'Event',
          'aria-keyshortcuts': 'e'
        },
           ...events));
  const event = report.events[place.event];
  main.setAttribute('aria-label', section.title);
  main.className = section.name;
  main.replaceChildren(
      event ? section.draw({report, event, place}) :
              nothing('Nothing was sampled.', ...report.run.notes));
  const target = main.querySelector('.target');
  if (target instanceof HTMLElement)
    reveal(target);
  else
    scrollTo(0, 0);
  return target;
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type !== 'checkbox';
  if (isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
  const selectors = new Map([
    ['/', 'input[type=search]'],
    ['t', '#theme'],
    ['h', '#hottest'],
    ['e', '#events [aria-current] + a, #events:has(:last-child[aria-current]) a'],
    ...SECTIONS.map(
        (_, i) => /** @type {[string, string]} */ ([`${i + 1}`, `.tabs a:nth-child(${i + 1})`])),
  ]);
  const selector = selectors.get(event.key);
  const control = selector && document.querySelector(selector);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  if (control instanceof HTMLInputElement)
    control.select();
  else
    control.click();
}

/** @param {Report} report */
function showReport(report) {
  const nav = el('nav', {'aria-label': 'Sections'});
  const main = el('main', {tabindex: -1});
  const target = report.run.target ?? NOT_AVAILABLE;
  const eventKey = report.events.length > 1 ? 'e next event, ' : '';
  document.title = `memtrace: ${target}`;
  document.body.append(
      el('header', {}, banner(el('h1', {title: target}, target), ...runFacts(report)),
         report.served && rangeForm(), nav),
      main,
      el('footer', {class: 'muted'},
         `Keys: 1 to ${SECTIONS.length} sections, / filter, ${eventKey}t theme.`));
  const follow = () => showPlace(report, nav, main) || main.focus({preventScroll: true});
  addEventListener('hashchange', follow);
  // A jump that is taken twice in a row changes no fragment.
  main.addEventListener('click', ({target, defaultPrevented}) => {
    if (target instanceof HTMLAnchorElement && target.href === location.href && location.hash &&
        !defaultPrevented)
      follow();
  });
  showPlace(report, nav, main);
}

/** @returns {Report | {failure: string}} */
function readData() {
  try {
    return JSON.parse(
        document.getElementById('data')?.textContent ?? '',
        (_, value) => typeof value === 'string' ? printable(value) : value);
  } catch {
    return {failure: 'This file is cut short or damaged. Write the report again.'};
  }
}

addEventListener('DOMContentLoaded', () => {
  const data = readData();
  addEventListener('keydown', onShortcut);
  if ('failure' in data) {
    const isServed = location.protocol !== 'file:';
    document.body.append(
        el('header', {}, banner(el('h1', {}, 'No report')), isServed && rangeForm()),
        el('main', {}, nothing(data.failure)));
  } else {
    showReport(data);
  }
});
