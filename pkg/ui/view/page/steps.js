import { get } from './api.js'
import { encode, fold, h, set } from './dom.js'
import { dollars, duration, plural, tokens, when } from './format.js'

/**
 * What all steps of a page share: the time at the left edge, and the entry that a search led to.
 * @typedef {{place: Place, origin: number, sought: number, live: boolean}} Scene
 */

/** @param {Step} step @param {Scene} scene @returns {boolean} */
const holdsSought = (step, scene) => Boolean(step.entries?.includes(scene.sought) || step.steps?.some(inner => holdsSought(inner, scene)))

/**
 * @param {Step} step
 * @param {Scene} scene
 * @returns {HTMLElement}
 */
export function drawStep(step, scene) {
  const element = draw(step, scene, `${scene.place.spore}/${step.id}`)
  element.classList.add('step', step.kind)
  if (step.failed) element.classList.add('failed')
  if (step.entries?.includes(scene.sought)) element.classList.add('sought')
  return element
}

/** @param {Step} step @param {Scene} scene @param {string} key */
function draw(step, scene, key) {
  const sought = holdsSought(step, scene)
  const long = step.name.length > 8 // for the column of labels, as a third-party agent's tools can be
  const inner = () => step.steps?.map(child => drawStep(child, scene)) ?? []
  const line = (/** @type {string} */ tag, /** @type {string} */ label, /** @type {Child[]} */ ...what) =>
    h(tag + '.line', h('span.label', label), h('span.what', ...what), ...timing(step, scene))
  switch (step.kind) {
    case 'message':
      if (step.name === 'message') return h('div', h('div.line', h('span.label', 'message'), h('div.prose', step.text)))
      return fold(key, line('summary.stop', step.name === 'note' ? 'note' : 'summary', firstLine(step.text)), () => [h('div.prose', step.text)], sought)
    case 'model':
      return h('div', line('div', 'model', step.name, step.usage && h('span.dim', ` · ${tokens(step.usage)} · ${cost(step.usage)}`)),
        step.thinking && fold(key, h('summary.stop.line.aside', h('span.label', 'thinking'), h('span.what', firstLine(step.thinking))), () => [h('div.prose.dim', step.thinking)]),
        step.text && h('div.prose.reply', step.text))
    case 'tool':
      return h('div', fold(key, line('summary.stop', long ? 'tool' : step.name, long && h('span.dim', step.name + ' '), h('code', step.title)), () => [
        step.args && h('pre.args', readableArgs(step.args)), step.text && h('pre', step.text),
      ], sought), step.steps && h('div.inner', ...inner()))
    case 'cell':
      return fold(key, line('summary.stop', 'cell', step.name, h('span.dim', ` · ${step.title} · ${cellSummary(step)}`)),
        () => [step.detail && h('p.bad', step.detail), h('div.inner', ...inner())], sought)
    case 'connection':
      return fold(key, line('summary.stop', 'network', h('code', step.name), h('span.dim', ` ${step.title ?? ''}`)), () => [h('div.prose', step.detail)])
    case 'change':
      return drawChange({ ...scene.place, call: step.callNo ?? 0, dir: step.name, path: step.title }, step.outcome ?? '', step.detail, false)
    default:
      return h('div', h('div.line', h('span.label', 'spore'), h('div.prose', step.title)))
  }
}

/** @param {string | undefined} text */
const firstLine = text => text?.slice(0, 300).replace(/\s+/g, ' ')

/** @param {NonNullable<Step['usage']>} usage */
const cost = usage => (usage.unpriced ? 'unpriced' : (usage.estimated ? 'about ' : '') + dollars(usage.cost))

/** @param {Step} cell */
const cellSummary = cell => plural(cell.steps?.filter(step => step.kind === 'model').length ?? 0, 'model call')

/** @param {string} args The model's own text, which may not be JSON. */
function readableArgs(args) {
  try {
    return Object.entries(JSON.parse(args)).map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`).join('\n')
  } catch {
    return args
  }
}

/** @param {Step} step @param {Scene} scene */
function timing({ start, end, open, outcome, failed, detail, kind }, { origin, live }) {
  const running = Boolean(open && live)
  const from = Math.max(Date.parse(start) - origin, 0)
  const word = failed && outcome === 'exit' && detail ? detail : outcome
  const bar = (end || running) && set(h(running ? 'i.running' : 'i'), { '--from': from, '--to': end ? Date.parse(end) - origin : 'var(--span)' })
  return [
    set(h('span.outcome' + (failed ? '.bad' : '.dim'), (failed || kind !== 'tool') && (word || (failed && 'failed'))), { title: detail }),
    set(h('span.track', bar), { title: when(start) }),
    h('span.took', running ? 'running' : end && duration(start, end)),
  ]
}

/**
 * @param {Place} change
 * @param {string} kind
 * @param {string | undefined} doubt
 * @param {boolean} open
 */
export function drawChange(change, kind, doubt, open, remark = '') {
  const summary = h('summary.stop.line.file', h('span.label', kind), h('span.what', h('code', change.path), remark && h('span.warn', ` · ${remark}`), doubt && h('span.warn', ' · may be your own edit')))
  return fold(encode(change), set(summary, { title: `${change.dir}/${change.path}` }), async () => [drawDiff(await get('diff', change))], open)
}

/** @param {string} diff */
function drawDiff(diff) {
  const lines = diff.replace(/\n$/, '').split('\n')
  const hunks = lines.findIndex(line => line.startsWith('@@'))
  /** @type {Record<string, string>} */
  const classes = hunks < 0 ? {} : { '+': 'plus', '-': 'minus', '@': 'dim' }
  const shown = lines.filter((line, i) => i >= hunks || /^(old|new) mode/.test(line))
  return h('pre.diff', ...shown.slice(0, 20000).map(line => h('div.' + (classes[line[0]] ?? ''), line || ' ')), shown.length > 20000 && h('div.dim', '… spore diff shows the rest'))
}
