// The heat map: time runs across, and addresses run down each band.

/** From the coldest colour to the hottest. With less, chance would look like a pattern. */
const LEAST_HEAT_RANGE = 20;

/** The colours from cold to hot, as the theme has them. */
function heatRamp() {
  const colors = getComputedStyle(document.documentElement).getPropertyValue('--ramp').trim();
  return colors.split(/\s+/);
}

/**
 * @param {string[]} ramp
 * @param {number} heat From 0 to 1.
 */
function heatColor(ramp, heat) {
  const position = heat * (ramp.length - 1);
  const step = clampIndex(position, ramp.length - 1);
  /** @param {number} at */
  const channel = at => {
    const [low, high] = [step, step + 1].map(i => parseInt(ramp[i].slice(at, at + 2), 16));
    return Math.round(low + (high - low) * (position - step));
  };
  return `rgb(${[1, 3, 5].map(channel).join(',')})`;
}

/**
 * @param {HeatMap} map
 * @param {number} part Of the span, from 0 to 1.
 */
function heatTime(map, part) {
  const seconds = map.start + part * map.span;
  if (map.date !== null) return axisTime(map.date + 1000 * seconds, 1000 * map.span);
  const decimals = Math.ceil(-Math.log10(map.span / map.columns));
  return `${seconds.toFixed(clampIndex(decimals, 10))} s`;
}

class HeatBand {
  /**
   * @param {Scene} scene
   * @param {HeatMap} map
   * @param {Band} band
   * @param {HTMLElement} readout
   */
  constructor(scene, map, band, readout) {
    this.scene = scene;
    this.map = map;
    this.band = band;
    this.readout = readout;
    this.cells = new Map(band.cells.map(each => [each[0], each]));
    const [hottest] = band.cells.reduce((best, each) => each[1] > best[1] ? each : best);
    this.row = Math.floor(hottest / map.columns);
    this.column = hottest % map.columns;
    this.canvas = el('canvas', {width: map.columns, height: band.rows.length});
    this.cursor = el('div', {class: 'cursor'});
    this.area =
        el('div', {
          class: 'cells',
          tabindex: 0,
          role: 'application',
          'aria-label':
              `${band.variable ?? NOT_AVAILABLE}, ${percent(band.share)}. Arrow keys move.`,
        },
           this.canvas, this.cursor);
    this.area.style.height = `${Math.max(36, Math.min(320, 10 * band.rows.length))}px`;
    this.listen();
  }

  listen() {
    onKeys(this.area, {
      ArrowLeft: () => this.point(this.row, this.column - 1),
      ArrowRight: () => this.point(this.row, this.column + 1),
      ArrowUp: () => this.point(this.row - 1, this.column),
      ArrowDown: () => this.point(this.row + 1, this.column),
      Home: () => this.point(this.row, 0),
      End: () => this.point(this.row, this.map.columns),
      Enter: () => this.readout.querySelector('a')?.click(),
    });
    this.area.addEventListener('focus', () => this.point(this.row, this.column));
    this.area.addEventListener('dblclick', () => this.readout.querySelector('a')?.click());
    for (const type of /** @type {const} */ (['pointermove', 'pointerdown'])) {
      this.area.addEventListener(type, event => {
        const {x, y} = pointerIn(event, this.area);
        this.point(y * this.band.rows.length, x * this.map.columns);
      });
    }
  }

  /** @param {(share: number) => string} colorOf */
  paint(colorOf) {
    const context = this.canvas.getContext('2d');
    if (!context) return;
    for (const [index, share] of this.band.cells) {
      context.fillStyle = colorOf(share);
      context.fillRect(index % this.map.columns, Math.floor(index / this.map.columns), 1, 1);
    }
  }

  /** @param {number} row */
  position(row) {
    return (this.band.has_offsets ? '+' : '') + this.band.rows[row];
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  point(row, column) {
    const {map, band} = this;
    this.row = clampIndex(row, band.rows.length);
    this.column = clampIndex(column, map.columns);
    placed(this.cursor, this.column / map.columns, 1 / map.columns);
    this.cursor.style.top = `${100 * this.row / band.rows.length}%`;
    this.cursor.style.height = `${100 / band.rows.length}%`;
    const [, share = 0, accesses = 0, made = -1] =
        this.cells.get(this.row * map.columns + this.column) ?? [];
    const [from, to] = [0, 1].map(step => heatTime(map, (this.column + step) / map.columns));
    const instruction = map.instructions[made];
    this.readout.replaceChildren(
        el('b', {}, `${band.variable ?? NOT_AVAILABLE} ${this.position(this.row)}`),
        el('span', {}, `${from} to ${to}`),
        el('span', {}, `${counted(accesses, 'sample')}, ${percent(share)}`),
        el('span', {}, instruction?.name && 'such as ',
           instruction && linked(instruction.name, codeHref(this.scene, instruction))));
  }

  element() {
    const {band} = this;
    const last = band.rows.length - 1;
    const facts = [
      band.alloc_site,
      band.container,
      band.pid && `${band.comm ?? NOT_AVAILABLE} (${band.pid})`,
      counted(band.accesses, 'sample'),
      `rows of ${band.row_size.replace(/\d$/, '$& bytes')}`,
    ];
    return el(
        'section', {class: 'band'},
        el('h2', {}, band.variable ?? NOT_AVAILABLE, el('span', {}, percent(band.share)),
           el('span', {class: 'muted'}, facts.filter(Boolean).join(', '))),
        el('div', {class: 'scale'}, el('span', {}, this.position(0)),
           last > 0 && el('span', {}, this.position(last))),
        this.area);
  }
}

/** @param {Scene} scene */
function heatSection(scene) {
  const map = scene.event.heat;
  if (scene.event.why_empty) return noRows(scene);
  if ('why_empty' in map) return nothing(map.why_empty);
  const readout =
      el('p', {class: 'readout', role: 'status'},
         el('span', {class: 'muted'},
            'Point at a cell, or move to it with Tab and the arrow keys. ' +
                'Enter or a double click opens its code.'));
  const bands = map.bands.map(band => new HeatBand(scene, map, band, readout));
  const shares =
      map.bands.flatMap(band => band.cells.map(([, share]) => share)).sort((a, b) => a - b);
  // A few very cold cells would press all others into one colour.
  const least = shares[Math.floor(shares.length / 20)];
  const most = Math.min(100, Math.max(shares[shares.length - 1], LEAST_HEAT_RANGE * least));
  const key = el('span', {class: 'ramp'});
  const paint = () => {
    const ramp = heatRamp();
    const range = Math.log(most / least);
    key.style.background = `linear-gradient(to right, ${ramp.join(',')})`;
    for (const band of bands)
      band.paint(
          share => heatColor(ramp, range ? Math.log(Math.max(share, least) / least) / range : 0.5));
  };
  onThemeChange = paint;
  paint();
  return el(
      'div', {}, el('div', {class: 'pinned'}, readout, axis(part => heatTime(map, part))),
      ...bands.map(band => band.element()),
      el('p', {class: 'legend'},
         el('span', {}, `A cell's share, on a log scale: ${rounded(least)}% `, key,
            ` ${rounded(most)}%`)),
      notes(map.notes));
}
