// A daemon's windows as stacked bars, by container, on which a stretch of time can be selected.

/**
 * @param {Timeline} timeline
 * @param {number} index
 */
function seriesName(timeline, index) {
  if (index === timeline.series.length) return counted(timeline.further_series, 'more container');
  const {container, pod, namespace} = timeline.series[index];
  if (!pod) return container ?? 'No container';
  return [...(namespace ? [namespace] : []), pod, container ?? NOT_AVAILABLE].join('/');
}

/**
 * @param {Timeline} timeline
 * @param {number} index
 */
function seriesColor(timeline, index) {
  return index < timeline.series.length ? ['c0', 'c2', 'c3', 'c4', 'c1', 'c5', 'c6'][index] :
                                          'rest';
}

/** @param {number[]} values */
function sumOf(values) {
  return values.reduce((sum, value) => sum + value, 0);
}

/**
 * A round number, at or over a value, at which an axis can end.
 * @param {number} value
 */
function roundCeiling(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * ([1, 1.5, 2, 3, 4, 6, 8].find(step => step * power >= value) ?? 10);
}

/**
 * Options that select the windows of some bars. Their ends lie a little inside, so that rounding
 * takes in no neighbour.
 * @param {Bar[]} bars
 */
function rangeOf(bars) {
  const [since, until] = [bars[0].start + 1, bars[bars.length - 1].end - 1];
  return {since: new Date(since).toISOString(), until: new Date(until).toISOString()};
}

class TimelineChart {
  /**
   * @param {Scene} scene
   * @param {Timeline} timeline
   */
  constructor(scene, timeline) {
    this.scene = scene;
    this.timeline = timeline;
    this.bars = timeline.bars;
    this.start = this.bars[0].start;
    this.span = Math.max(...this.bars.map(bar => bar.end)) - this.start || 1;
    /** @type {'rows' | 'all'} */
    this.measure = 'rows';
    /** The selection reaches from one of these bars to the other. -1 while there is none. */
    this.anchor = -1;
    this.cursor = this.bars.length - 1;
    this.shade = el('div', {class: 'selection', hidden: true});
    this.scale = el('div', {class: 'scale', 'aria-hidden': true});
    this.legend = el('ul', {class: 'legend', 'aria-label': 'Containers'});
    this.readout = el('p', {class: 'readout'});
    this.plot = el('div', {
      class: 'plot',
      tabindex: 0,
      role: 'slider',
      'aria-label': 'Timeline. Arrow keys move, and with Shift they select.',
      'aria-valuemin': 0,
      'aria-valuemax': this.cursor,
    });
    this.listen();
    this.draw();
  }

  listen() {
    const {plot} = this;
    /** @param {(cursor: number) => number} step */
    const move = step => /** @param {KeyboardEvent} event */ event =>
        this.select(step(this.cursor), event.shiftKey);
    onKeys(plot, {
      ArrowLeft: move(cursor => cursor - 1),
      ArrowRight: move(cursor => cursor + 1),
      Home: move(() => 0),
      End: move(() => this.bars.length),
      Enter: () => this.readout.querySelector('a')?.click(),
      Escape: () => this.clear(),
    });
    plot.addEventListener('pointerdown', event => {
      plot.setPointerCapture(event.pointerId);
      this.select(this.barAt(event), event.shiftKey);
    });
    plot.addEventListener('pointermove', event => {
      if (plot.hasPointerCapture(event.pointerId))
        this.select(this.barAt(event), true);
      else if (this.anchor < 0)
        this.describe([this.bars[this.barAt(event)]]);
    });
    plot.addEventListener('pointerleave', () => this.describe());
  }

  /** @param {PointerEvent} event */
  barAt(event) {
    const time = this.start + pointerIn(event, this.plot).x * this.span;
    return Math.max(0, this.bars.filter(bar => bar.start <= time).length - 1);
  }

  /**
   * @param {HTMLElement} element
   * @param {Bar} first
   * @param {Bar} last
   */
  across(element, first, last) {
    return placed(
        element, (first.start - this.start) / this.span, (last.end - first.start) / this.span);
  }

  draw() {
    const top = roundCeiling(Math.max(...this.bars.map(bar => sumOf(bar[this.measure]))));
    const columns = this.bars.map(bar => {
      const parts = bar[this.measure].map((value, i) => {
        const part = el('span', {class: seriesColor(this.timeline, i)});
        part.style.height = `${100 * value / top}%`;
        return value > 0 && part;
      });
      return this.across(el('div', {class: 'bar'}, ...parts), bar, bar);
    });
    this.plot.replaceChildren(...columns, this.shade);
    this.scale.replaceChildren(...[top, top / 2, 0].map(value => el('span', {}, rounded(value))));
    this.describe();
  }

  selected() {
    if (this.anchor < 0) return this.bars;
    return this.bars.slice(
        Math.min(this.anchor, this.cursor), Math.max(this.anchor, this.cursor) + 1);
  }

  /**
   * @param {number} index
   * @param {boolean} isExtension
   */
  select(index, isExtension) {
    if (this.anchor < 0) this.anchor = this.cursor;
    this.cursor = clampIndex(index, this.bars.length);
    if (!isExtension) this.anchor = this.cursor;
    const bars = this.selected();
    this.across(this.shade, bars[0], bars[bars.length - 1]).hidden = false;
    this.describe();
  }

  clear() {
    this.anchor = -1;
    this.shade.hidden = true;
    this.describe();
  }

  /** @param {number} index */
  seriesLabel(index) {
    const name = seriesName(this.timeline, index);
    const canFilter = this.scene.report.served && this.timeline.series[index]?.container;
    return linked(name, canFilter ? queryWith({containers: name}) : null);
  }

  /** What the reader can do next. */
  action() {
    if (this.anchor < 0)
      return el(
          'span', {class: 'muted'}, 'Drag, or use Shift and the arrow keys, to select a range.');
    const range = rangeOf(this.selected());
    return this.scene.report.served ?
        linked('Show this range', queryWith(range)) :
        el('code', {}, `--since ${range.since} --until ${range.until}`);
  }

  /** Gives each container's mean over some bars. */
  describe(bars = this.selected()) {
    const sampled = sumOf(bars.map(bar => bar.sampled)) || 1;
    const means = bars[0][this.measure].map(
        (_, i) => sumOf(bars.map(bar => bar[this.measure][i] * bar.sampled)) / sampled);
    const unit = this.timeline.counts_time ? 'CPUs' : 'a second';
    const span = timeSpan(bars[0].start, bars[bars.length - 1].end);
    const text = `${span}: ${rounded(sumOf(means))} ${unit}`;
    this.legend.replaceChildren(...means.map(
        (mean, i) => legendItem(
            seriesColor(this.timeline, i), this.seriesLabel(i), el('b', {}, rounded(mean)))));
    fill(this.plot, {'aria-valuenow': this.cursor, 'aria-valuetext': text}, []);
    this.readout.replaceChildren(el('span', {}, text), this.action() ?? '');
  }
}

/**
 * @param {Scene} scene
 * @param {Timeline} timeline
 */
function timelineChart(scene, timeline) {
  const chart = new TimelineChart(scene, timeline);
  const {comms, dsos, symbols, under} = scene.report.run.filters;
  const measures =
      choice('Measure', ['At accesses and in the kernel', 'All CPU time'], 0, index => {
        chart.measure = index ? 'all' : 'rows';
        chart.draw();
      });
  const subject = timeline.counts_time ? 'CPUs busy' : `'${scene.event.name}' a second`;
  const isFiltered = comms.length + dsos.length + symbols.length + under.length > 0;
  const times = axis(part => axisTime(chart.start + part * chart.span, chart.span));
  return el(
      'section', {},
      el('div', {class: 'toolbar'}, el('h2', {}, `${subject}, by container`),
         timeline.counts_time && measures),
      el('div', {class: 'timeline'}, chart.scale, chart.plot, times), chart.legend, chart.readout,
      notes([isFiltered && 'Of the filters, only --containers applies to the timeline.']));
}
