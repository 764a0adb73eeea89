// The flame graph, with its root at the top. Only the frames that are wide enough are drawn.

/** Of the zoomed frame's width. */
const THINNEST_FRAME = 0.001;
const FRAME_HEIGHT = 25;
const LISTED_PARTS = 15;
const OBJECT_COLORS = ['c0', 'c3', 'c4', 'c1', 'c6'];

/** @type {Record<string, string>} */
const KINDS_OF_FRAME = {
  all: '',
  other: 'at no memory access',
  truncated: 'the outer callers of these stacks are unknown',
};

/** @param {Frame} frame */
function frameName(frame) {
  if (frame.level === 'function' && frame.dso === '[JIT]') return frame.name ?? frame.dso;
  return frame.name ?? (frame.level === 'container' ? 'No container' : NOT_AVAILABLE);
}

/**
 * What fits in a box. Its function is right above an instruction, so its offset is enough.
 * @param {Frame} frame
 */
function frameLabel(frame) {
  if (frame.level !== 'instruction') return frameName(frame);
  return `${frameName(frame).replace(/^.*(?=\+0x)/, '')} ${frame.insn ?? ''}`;
}

class FlameGraph {
  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    this.frames = scene.event.flame.frames;
    /** @type {number[][]} */
    this.children = this.frames.map(() => []);
    this.frames.forEach(({parent}, id) => parent !== null && this.children[parent].push(id));
    // Without stacks, each function is in an object's frame.
    this.hasCallers = this.frames.some(
        ({level, parent}) => level === 'function' && this.frames[parent ?? 0].level !== 'object');
    this.objects = [...new Set(
        this.frames.filter(frame => frame.dso && !frame.kernel).map(frame => frame.dso))];
    /** @type {Map<number, HTMLElement>} */
    this.boxes = new Map();
    /** @type {number[][]} The frames that are drawn at each depth, from the left. */
    this.levels = [];
    this.sought = '';
    this.zoomed = this.current = clampIndex(scene.place.item, this.frames.length);
    this.graph = el('div', {class: 'frames', role: 'tree', 'aria-label': 'Flame graph'});
    this.readout = el('p', {class: 'readout'});
    this.parts = el('div');
    this.reset = button('Reset zoom', () => this.zoom(0));
    this.listen();
    this.draw();
  }

  listen() {
    /** @param {Event} event */
    const frameAt = event =>
        Number(event.target instanceof HTMLElement ? event.target.dataset.frame : NaN);
    /** @param {number} step */
    const sideways = step => () => {
      const level = this.levels.find(ids => ids.includes(this.current)) ?? [];
      this.focus(level[level.indexOf(this.current) + step]);
    };
    onKeys(this.graph, {
      ArrowLeft: sideways(-1),
      ArrowRight: sideways(1),
      ArrowUp: () => this.focus(this.frames[this.current].parent),
      ArrowDown: () => this.focus(this.children[this.current].find(id => this.boxes.has(id))),
      Home: () => this.focus(0),
      Enter: () => this.zoom(this.current),
      ' ': () => this.zoom(this.current),
      Escape: () => this.zoom(0),
      c: () => {
        location.hash = codeHref(this.scene, this.frames[this.current]) ?? location.hash;
      },
    });
    this.graph.addEventListener('click', event => frameAt(event) >= 0 && this.zoom(frameAt(event)));
    this.graph.addEventListener(
        'pointerover', event => frameAt(event) >= 0 && this.describe(frameAt(event)));
    this.graph.addEventListener('pointerleave', () => this.describe(this.current));
  }

  /** @param {Frame} frame */
  colorOf(frame) {
    if (frame.level === 'truncated') return 'c5 truncated';
    if (frame.kernel) return 'c2';
    return frame.dso ? OBJECT_COLORS[this.objects.indexOf(frame.dso) % OBJECT_COLORS.length] :
                       'rest';
  }

  /** @param {Frame} frame */
  isSought(frame) {
    return this.sought !== '' && frameName(frame).toLowerCase().includes(this.sought);
  }

  /**
   * @param {number} id
   * @param {number} depth
   * @param {number} left
   * @param {number} width
   */
  addBox(id, depth, left, width) {
    const frame = this.frames[id];
    const label = `${frameName(frame)}, ${percent(frame.overhead)}`;
    const isFaint = this.sought !== '' && !this.isSought(frame);
    const isStrong = this.hasCallers && frame.level === 'instruction';
    const box =
        el('div', {
          class: `frame ${this.colorOf(frame)}${
              isFaint      ? ' faint' :
                  isStrong ? ' strong' :
                             ''}`,
          role: 'treeitem',
          tabindex: id === this.current ? 0 : -1,
          title: label,
          'aria-label': label,
          'aria-level': depth + 1,
          'aria-selected': String(id === this.zoomed),
          'data-frame': id,
        },
           el('span', {}, frameLabel(frame)));
    box.style.top = `${depth * FRAME_HEIGHT}px`;
    this.boxes.set(id, placed(box, left, width));
    (this.levels[depth] ??= []).push(id);
  }

  draw() {
    const whole = this.frames[this.zoomed].overhead;
    const above = [];
    for (let id = this.frames[this.zoomed].parent; id !== null; id = this.frames[id].parent)
      above.unshift(id);
    this.boxes.clear();
    this.levels = [];
    above.forEach((id, depth) => this.addBox(id, depth, 0, 1));
    // Not by recursion, since a store can hold a stack of any depth.
    const pending = [{id: this.zoomed, depth: above.length, left: 0, width: 1}];
    for (let next; (next = pending.pop());) {
      let {left} = next;
      const depth = next.depth + 1;
      this.addBox(next.id, next.depth, left, next.width);
      const below = this.children[next.id].map(id => {
        const width = this.frames[id].overhead / whole;
        left += width;
        return {id, depth, left: left - width, width};
      });
      pending.push(...below.filter(({width}) => width >= THINNEST_FRAME).reverse());
    }
    this.graph.replaceChildren(...this.boxes.values());
    this.graph.style.height = `${this.levels.length * FRAME_HEIGHT}px`;
    this.listParts();
    this.reset.disabled = this.zoomed === 0;
    this.describe(this.current);
  }

  /** Spells out the widest frames at the first fork below the zoomed one. */
  listParts() {
    let fork = this.zoomed;
    while (this.children[fork].length === 1) fork = this.children[fork][0];
    const ids = this.children[fork].slice(0, LISTED_PARTS);
    const rows = ids.map(id => {
      const frame = this.frames[id];
      const name =
          linked(frameName(frame), codeHref(this.scene, frame) ?? hrefOf(this.scene, 'flame', id));
      return el(
          'tr', {}, shareCell(frame.overhead, this.frames[ids[0]].overhead),
          cell(count(frame.samples), 'number'), cell(name, 'name'), cell(frame.insn ?? '', 'name'));
    });
    const headers =
        ['>Overhead', '>Samples', `In ${frameName(this.frames[fork]).slice(0, 40)}`, el('td')];
    this.parts.replaceChildren(
        rows.length ? grid('The widest frames', headers, el('tbody', {}, ...rows)) : '');
  }

  /** @param {number} id */
  zoom(id) {
    this.zoomed = this.current = id;
    remember(this.scene, id);
    this.draw();
    this.focus(id);
  }

  /** @param {number | null | undefined} id */
  focus(id) {
    if (id == null) return;
    this.boxes.get(this.current)?.setAttribute('tabindex', '-1');
    this.current = id;
    this.boxes.get(id)?.setAttribute('tabindex', '0');
    this.boxes.get(id)?.focus();
    this.describe(id);
  }

  /** @param {number} id */
  describe(id) {
    const frame = this.frames[id];
    const kind = KINDS_OF_FRAME[frame.level] ?? frame.level;
    const facts = [
      percent(frame.overhead), counted(frame.samples, 'sample'), kind, frame.insn,
      frame.level !== 'object' && frame.dso
    ];
    this.readout.replaceChildren(
        el('b', {}, linked(frameName(frame), codeHref(this.scene, frame))),
        ...facts.filter(Boolean).map(fact => el('span', {}, fact)));
  }

  /**
   * Marks the frames that have a text in their name, and returns their overhead together.
   * @param {string} text
   */
  seek(text) {
    /** @type {boolean[]} */
    const counts = [];
    let sum = 0;
    this.sought = text.trim().toLowerCase();
    this.draw();
    for (const frame of this.frames) {
      const isCounted = frame.parent !== null && counts[frame.parent];
      if (!isCounted && this.isSought(frame)) sum += frame.overhead;
      counts.push(isCounted || this.isSought(frame));
    }
    return sum;
  }
}

/** @param {Scene} scene */
function flameSection(scene) {
  const {frames, hidden_frames} = scene.event.flame;
  if (!frames[0].samples) return noRows(scene);
  const flame = new FlameGraph(scene);
  const search = searchBox('Highlight frames', '');
  const status = el('span', {role: 'status', class: 'muted'});
  search.addEventListener('input', () => {
    const share = flame.seek(search.value);
    status.textContent = flame.sought && `${percent(share)} matches`;
  });
  return el(
      'div', {}, el('div', {class: 'toolbar'}, search, flame.reset, status), flame.readout,
      el('div', {class: 'deep'}, flame.graph), flame.parts, notes([
        'Width is overhead. Each object has a colour, and the kernel is orange.',
        flame.hasCallers && 'The stronger frames at the ends are the sampled instructions.',
        !!scene.event.time_split?.[2] &&
            '[other] is CPU time at no memory access, which the tables leave out.',
        frames.some(frame => frame.level === 'truncated') &&
            'The stacks under the hatched [truncated] lack their outer callers.',
        'Click or Enter zooms in, and Escape out. The arrow keys move, and c opens the code.',
        hidden_frames > 0 &&
            leftOut(
                counted(hidden_frames, 'thinner frame'),
                'Their parents still count them, and --format folded has all.'),
      ]));
}
