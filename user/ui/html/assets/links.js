// The places of a page, which are its URL's fragments, and the links between them.

/**
 * @typedef {object} Place
 * @property {string} section
 * @property {number} event
 * @property {number} item Which table, frame, type, line or function; -1 for the section's choice.
 * @property {string} at An offset in that, or ''.
 */

/**
 * What a section is drawn from.
 * @typedef {{report: Report, event: ReportEvent, place: Place}} Scene
 */

/** @param {Place} place */
function fragmentOf({section, event, item, at}) {
  return '#' + (item < 0 ? [section, event] : [section, event, item, at]).join('/');
}

/**
 * @param {string} fragment
 * @param {number} events How many there are.
 * @returns {Place}
 */
function placeOf(fragment, events) {
  const [section, event, item, at] = fragment.slice(1).split('/');
  const isNumber = /^\d+$/.test(item);
  return {
    section,
    event: clampIndex(Number(event) || 0, events),
    item: isNumber ? Number(item) : -1,
    at: at ?? '',
  };
}

/**
 * @param {Scene} scene
 * @param {string} section
 */
function hrefOf(scene, section, item = -1, at = '') {
  return fragmentOf({section, event: scene.place.event, item, at});
}

/**
 * Keeps a choice within a section for when the reader comes back to it.
 * @param {Scene} scene
 * @param {number} item
 */
function remember(scene, item, at = '') {
  history.replaceState(null, '', hrefOf(scene, scene.place.section, item, at));
}

/**
 * The text as a link, if there is somewhere to go.
 * @param {string | null} text
 * @param {string | null} href
 */
function linked(text, href) {
  return text !== null && href ? el('a', {href}, text) : text;
}

/**
 * @param {Scene} scene
 * @param {CodeLink} link
 */
function codeHref(scene, {code, at}) {
  return code === undefined ? null : hrefOf(scene, 'code', code, at);
}

/**
 * The same from names, such as "walk+0x14". Of namesakes, it takes one with samples there.
 * @param {Scene} scene
 * @param {{symbol_iaddr: string | null, dso: string | null}} names
 */
function namedCodeHref(scene, {symbol_iaddr, dso}) {
  const [, name, offset] = symbol_iaddr?.match(/^(.*)\+(0x[0-9a-f]+)$/) ?? [];
  for (const [code, listing] of scene.report.code.functions.entries()) {
    // Code with no name goes by its object, and so the offset counts from that one's start.
    const [, base, start] = listing.symbol?.match(/^(.*?)(?:\+(0x[0-9a-f]+))?$/) ?? [];
    if (!name || base !== name || listing.dso !== dso) continue;
    const at = `0x${(BigInt(offset) - BigInt(start ?? 0)).toString(16)}`;
    if (listing.lines.some(line => 'at' in line && line.at === at && line.events))
      return hrefOf(scene, 'code', code, at);
  }
  return null;
}

/**
 * @param {Scene} scene
 * @param {LayoutLink | undefined} link
 */
function layoutHref(scene, link) {
  const index = !link ?
      -1 :
      (scene.report.layouts?.types ?? [])
          .findIndex(
              each => each.event === scene.event.name && each.type === link.type &&
                  (link.size ?? each.size) === each.size);
  return index < 0 ? null : hrefOf(scene, 'layouts', index, String(link?.offset ?? ''));
}

/**
 * A member as the key `typeoff` spells it, linked to its layout.
 * @param {Scene} scene
 * @param {string | null} typeoff
 */
function memberLink(scene, typeoff) {
  const [, type, offset] = typeoff?.match(/^(.*?) \+(0x[0-9a-f]+|0)\b/) ?? [];
  return linked(typeoff, type ? layoutHref(scene, {type, offset: Number(offset)}) : null);
}
