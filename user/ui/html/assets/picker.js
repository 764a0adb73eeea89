// A list of types, lines or functions, beside the one that was picked.

/** @typedef {{item: number, name: string, overhead: number}} Pickable */

/**
 * @param {Scene} scene
 * @param {string} label
 * @param {Pickable[]} picks Not empty.
 * @param {(item: number, at: string) => Child[]} details
 * @param {(string | false)[]} remarks On all of them.
 */
function picker(scene, label, picks, details, remarks) {
  const holder = el('section');
  const links = picks.map(
      ({item, name, overhead}) =>
          el('a', {href: hrefOf(scene, scene.place.section, item), title: name},
             el('b', {}, percent(overhead)), el('span', {}, name)));
  let current = 0;
  /** @param {number} index */
  const show = (index, at = '') => {
    current = clampIndex(index, picks.length);
    links.forEach(
        (link, i) => fill(
            link, {'aria-current': String(i === current), tabindex: i === current ? 0 : -1}, []));
    holder.replaceChildren();
    fill(holder, {}, details(picks[current].item, at));
  };
  /** @param {number} index */
  const pick = index => {
    show(index);
    remember(scene, picks[current].item);
    links[current].focus();
  };
  const list =
      el('nav', {class: 'picks', 'aria-label': `${label}. Up and Down pick one.`}, ...links);
  links.forEach((link, index) => link.addEventListener('click', event => {
    event.preventDefault();
    pick(index);
  }));
  onKeys(list, {
    ArrowUp: () => pick(current - 1),
    ArrowDown: () => pick(current + 1),
    Home: () => pick(0),
    End: () => pick(picks.length),
  });
  show(picks.findIndex(({item}) => item === scene.place.item), scene.place.at);
  requestAnimationFrame(() => list.scrollTop = links[current].offsetTop - list.clientHeight / 2);
  return el('div', {class: 'picker'}, list, el('div', {}, holder, notes(remarks)));
}

/**
 * @param {string} title
 * @param {(string | null | false)[]} facts
 */
function heading(title, ...facts) {
  return el(
      'div', {class: 'heading'}, el('h2', {}, title),
      el('p', {class: 'muted'}, facts.filter(Boolean).join(', ')));
}

/**
 * Makes a row the one that a link led to.
 * @param {HTMLElement} row
 */
function markTarget(row) {
  row.classList.add('target');
  row.tabIndex = -1;
  return row;
}

/**
 * Leaves out the notes that are about the whole run, which the summary has.
 * @param {Scene} scene
 * @param {string[]} sentences
 */
function ownNotes(scene, sentences) {
  return sentences.filter(sentence => !scene.report.run.notes.includes(sentence));
}
