// Who called a row of a table.

/**
 * A line for each run of callers that have one caller each, and below it the branches at its end.
 * @param {Callers} callers
 * @param {number} overhead The row's.
 */
function callerTree({count: direct, list}, overhead) {
  /**
   * @param {number} share
   * @param {string} text
   * @param {Child} below
   */
  const line = (share, text, below) =>
      el('li', {}, el('p', {}, el('b', {}, percent(share)), ' ', el('span', {}, text)), below);
  /** @param {number | null} callee */
  const callersOf = callee => [...list.keys()].filter(id => list[id].callee === callee);
  /**
   * @param {number | null} callee
   * @param {number} all How many callers it has.
   * @param {number} share
   * @returns {HTMLElement}
   */
  const branches = (callee, all, share) => {
    const ids = callersOf(callee);
    const lines = ids.map(id => {
      const names = [list[id].name];
      let above = callersOf(id);
      for (; list[id].count === 1 && above.length; above = callersOf(id)) {
        id = above[0];
        names.push(list[id].name);
      }
      if (list[id].count && !above.length) names.push('…');
      return line(
          list[id].overhead, names.join(' < '),
          above.length > 0 && branches(id, list[id].count, list[id].overhead));
    });
    const rest = Math.max(0, share - sumOf(ids.map(id => list[id].overhead)));
    return el(
        'ul', {}, ...lines,
        all > ids.length && line(rest, counted(all - ids.length, 'more caller'), null));
  };
  return branches(null, direct, overhead);
}

/**
 * Gives a table's row a first cell, whose button shows its callers below it.
 * @param {HTMLTableRowElement} element
 * @param {Row} row
 */
function withCallers(element, {callers, overhead}) {
  const holder = el('td', {class: 'opener'});
  element.prepend(holder);
  if (!callers) return element;
  const below = el('tr', {class: 'callers'});
  const opener = button('', () => {
    const opens = !below.isConnected;
    opener.setAttribute('aria-expanded', String(opens));
    if (!opens) return below.remove();
    below.replaceChildren(el('td', {colspan: element.cells.length}, callerTree(callers, overhead)));
    element.after(below);
  }, {'aria-label': 'Callers', title: 'Callers', 'aria-expanded': 'false'});
  holder.append(opener);
  return element;
}
