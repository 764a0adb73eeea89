// Builds elements. Text only ever goes into text nodes, so no name can become markup.
'use strict';

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes Those that are null, undefined or false are left out.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Attributes} attributes
 */
function button(label, action, attributes = {}) {
  const element = el('button', {type: 'button', ...attributes}, label);
  element.addEventListener('click', action);
  return element;
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {string[]} names
 * @param {number} chosen
 * @param {(index: number) => void} choose
 */
function choice(label, names, chosen, choose) {
  /** @param {number} index */
  const press = index =>
      buttons.forEach((each, i) => each.setAttribute('aria-pressed', String(i === index)));
  const buttons = names.map((name, index) => button(name, () => {
                              press(index);
                              choose(index);
                            }));
  press(chosen);
  return el('div', {class: 'choice', role: 'group', 'aria-label': label}, ...buttons);
}

/**
 * A table that scrolls sideways within the page. A header that starts with '>' is of numbers.
 * @param {string} label
 * @param {(string | HTMLElement)[]} headers
 * @param {HTMLElement} body
 */
function grid(label, headers, body) {
  /** @param {string} text */
  const heading = text =>
      el('th', {scope: 'col', class: text[0] === '>' && 'number'}, text.replace(/^>/, ''));
  const cells = headers.map(header => typeof header === 'string' ? heading(header) : header);
  return el(
      'div', {class: 'scroller', role: 'group', 'aria-label': label, tabindex: 0},
      el('table', {'aria-label': label}, el('thead', {}, el('tr', {}, ...cells)), body));
}

/**
 * @param {Child} value
 * @param {string} [kind] Its class.
 */
function cell(value, kind) {
  return el('td', {class: kind}, value ?? el('span', {class: 'muted'}, NOT_AVAILABLE));
}

/**
 * A percentage over a bar of that length.
 * @param {number | null} share
 * @param {number} full The share that fills the bar.
 */
function shareCell(share, full = 100) {
  const element = cell(share === null ? null : percent(share), 'number share');
  element.style.setProperty('--share', `${100 * (share ?? 0) / (full || 1)}%`);
  return element;
}

/** @param {(string | false)[]} sentences */
function notes(sentences) {
  const items = sentences.filter(Boolean).map(text => el('li', {}, text));
  return items.length > 0 && el('ul', {class: 'notes'}, ...items);
}

/**
 * What stands in for a section that has nothing to show.
 * @param {string} why
 * @param {string[]} advice
 */
function nothing(why, ...advice) {
  return el('div', {class: 'nothing'}, el('p', {}, why), notes(advice));
}

/**
 * Calls the action of each key that is pressed in an element.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
function onKeys(element, actions) {
  element.addEventListener('keydown', event => {
    if (event.altKey || event.ctrlKey || event.metaKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/**
 * @param {number} value
 * @param {number} count
 */
function clampIndex(value, count) {
  return Math.max(0, Math.min(count - 1, Math.floor(value)));
}

/**
 * Places an element across part of its parent's width.
 * @param {HTMLElement} element
 * @param {number} left From 0 to 1; likewise the width.
 * @param {number} width
 */
function placed(element, left, width) {
  element.style.left = `${100 * left}%`;
  element.style.width = `${100 * width}%`;
  return element;
}

/**
 * Where the pointer is in an element, from 0 to 1 across and down.
 * @param {MouseEvent} event
 * @param {HTMLElement} element
 */
function pointerIn(event, element) {
  const box = element.getBoundingClientRect();
  return {x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.height};
}

/**
 * Five labels, evenly spread. A narrow page shows every other one.
 * @param {(part: number) => string} labelAt
 */
function axis(labelAt) {
  const labels = [0, 0.25, 0.5, 0.75, 1].map(part => el('span', {}, labelAt(part)));
  return el('div', {class: 'axis', 'aria-hidden': true}, ...labels);
}

/**
 * @param {string} label
 * @param {string | null} value
 */
function searchBox(label, value) {
  return el(
      'input',
      {type: 'search', value, placeholder: label, 'aria-label': label, 'aria-keyshortcuts': '/'});
}

/** @param {HTMLElement} element */
function reveal(element) {
  element.scrollIntoView({block: 'center', inline: 'start'});
  element.focus({preventScroll: true});
}
