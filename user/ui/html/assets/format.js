// Numbers and times, as people read them.

const NOT_AVAILABLE = 'N/A';

/**
 * As C prints it, which rounds a tie to the even digit.
 * @param {number} share
 */
function percent(share) {
  const isTieAfterEven = share * 8 % 4 === 1;
  return `${(isTieAfterEven ? share - 0.001 : share).toFixed(2)}%`;
}

/** @param {number} value */
function count(value) {
  return value.toLocaleString('en-US');
}

/**
 * @param {number} value
 * @param {string} noun
 */
function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/**
 * With three digits: 0.25, 1.2K.
 * @param {number} value
 */
function rounded(value) {
  return value.toLocaleString('en-US', {notation: 'compact', maximumSignificantDigits: 3});
}

/**
 * In the reader's zone: "2026-03-01 14:00:05".
 * @param {number} time In milliseconds since 1970.
 */
function localTime(time) {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * 60000);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}

/**
 * The reader's zone at a time: "UTC+02:00".
 * @param {number} time
 */
function zoneName(time) {
  const minutes = -new Date(time).getTimezoneOffset();
  const span = new Date(Math.abs(minutes) * 60000).toISOString().slice(11, 16);
  return minutes ? `UTC${minutes < 0 ? '-' : '+'}${span}` : 'UTC';
}

/**
 * Shows control characters and direction overrides as bytes, so that no name can pass for another.
 * @param {string} text
 */
function printable(text) {
  return text.replace(
      /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
      found => encodeURIComponent(found).toLowerCase().replace(/%/g, '\\x'));
}

/**
 * A time on an axis, with its day only if the axis is long.
 * @param {number} time
 * @param {number} span In milliseconds.
 */
function axisTime(time, span) {
  return span > 12 * 3600000 ? localTime(time).slice(5, 16) : localTime(time).slice(11);
}

/** @param {number} offset */
function hex(offset) {
  return `0x${offset.toString(16)}`;
}

/**
 * It names a day only once.
 * @param {number} start
 * @param {number | null} end
 */
function timeSpan(start, end) {
  const [from, to] = [localTime(start), localTime(end ?? start)];
  return end === null ? from : `${from} to ${to.replace(from.slice(0, 11), '')}`;
}

/**
 * @param {string} what
 * @param {string} remedy A sentence on where to find it.
 */
function leftOut(what, remedy) {
  return `Left out of this page: ${what}. ${remedy}`;
}
