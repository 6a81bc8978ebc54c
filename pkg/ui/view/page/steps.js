import { get } from './api.js'
import { drawFile } from './changes.js'
import { button, fold, h, keep, set } from './dom.js'
import { command, count, dollars, duration, firstLine, money, plural, tokens, when } from './format.js'
import { mark } from './mark.js'
import { markdown } from './markdown.js'

/**
 * A step is built again only when it changes, so that what the reader has opened in it stays.
 * @param {Step} step
 * @param {Scene} scene
 * @returns {HTMLElement}
 */
export const drawStep = (step, scene) =>
  keep(`step/${step.id}`, [step, scene], () => {
    const element = draw(step, scene)
    element.classList.add('step', step.kind)
    if (step.failed) element.classList.add('failed')
    if (step.sought && step.sought !== 'inside') element.classList.add('sought')
    return element
  })

/** @param {Step} step @param {Scene} scene @param {string} tag @param {string} label @param {...Child} what */
const line = (step, scene, tag, label, ...what) => h(tag + '.line', h('span.label', label), h('span.what', ...what), ...timing(step, scene))

/** Marks the phrase if a search led to this part of a step. @param {Step} step @param {Scene} scene @param {string} part @param {HTMLElement} element */
const marked = (step, scene, part, element) => (step.sought === part ? mark(element, scene.sought.find) : element)

/** @param {Step[] | undefined} steps @param {Scene} scene */
const drawAll = (steps, scene) => steps?.map(step => drawStep(step, scene)) ?? []

/** @param {Step} step @param {Scene} scene */
function draw(step, scene) {
  const prose = () => marked(step, scene, 'text', h('div.prose', step.text))
  switch (step.kind) {
    case 'message':
      if (step.name === 'message') return h('div', h('div.line', h('span.label', 'message'), prose()))
      return fold(step.id, line(step, scene, 'summary.stop', step.name === 'note' ? 'note' : 'summary', firstLine(step.text)), () => [prose()], !!step.sought)
    case 'model':
      return drawModel(step, scene)
    case 'tool':
      return drawTool(step, scene)
    case 'cells':
      return drawCells(step, scene)
    case 'cell':
      return drawCell(step, scene)
    case 'connection':
      return fold(step.id, line(step, scene, 'summary.stop', 'network', h('code', step.name), h('span.dim', ` ${step.title ?? ''}`)), () => [h('div.prose', step.detail)])
    default:
      if (step.file) return drawFile(step.file, scene, step.callNo ?? 0, false)
      return h('div', h('div.line', h('span.label', 'spore'), h('div.prose', step.title)))
  }
}

/** @param {Step} step @param {Scene} scene */
function drawModel(step, scene) {
  const { usage, thinking } = step
  const cost = usage && (usage.unpriced ? 'unpriced' : (usage.estimated ? 'about ' : '') + dollars(usage.cost))
  const reply = step.markdown ? markdown({ tag: 'div', children: step.markdown }) : step.text
  return h('div', line(step, scene, 'div', 'model', step.name, usage && ` · ${tokens(usage)} · ${cost}`),
    thinking && fold(step.id, h('summary.stop.line.aside', h('span.label', 'thinking'), h('span.what', firstLine(thinking))),
      () => [marked(step, scene, 'thinking', h('div.prose.dim', thinking))], step.sought === 'thinking'),
    reply && marked(step, scene, 'text', h('div.prose.reply', reply)))
}

/** @param {Step} step @param {Scene} scene */
function drawTool(step, scene) {
  const { steps, moreSteps, ...call } = step
  const long = step.name.length > 8 // for the column of labels, as a third-party agent's tools can be
  const own = keep(`call/${step.id}`, [call, scene], () =>
    fold(step.id, line(step, scene, 'summary.stop', long ? 'tool' : step.name, long && h('span.dim', step.name + ' '), h('code', step.title)), () => [
      step.args && marked(step, scene, 'text', h('pre.args', step.args)),
      step.text && marked(step, scene, 'text', h('pre', step.text)),
      ...(step.saved ?? []).map(saved => drawSaved(step, scene, saved)),
    ], !!step.sought))
  return h('div', own, steps && h('div.inner', ...drawAll(steps, scene),
    moreSteps && h('p.more.dim', `and ${count(moreSteps)} more, which are in `, command(`spore tail ${scene.spore}`))))
}

/** The file that has all of a long output. @param {Step} step @param {Scene} scene @param {string} saved */
function drawSaved(step, scene, saved) {
  const sought = step.sought === saved
  return fold(`${step.id}/${saved}`, h('summary.stop.line.aside', h('span.label', 'saved'), h('span.what', `the whole of ${saved.endsWith('err') ? 'stderr' : 'stdout'}`)), async () => {
    const { text, path } = await get('output', { spore: scene.spore, run: step.runId, saved, find: sought ? scene.sought.find : undefined })
    return [marked(step, scene, saved, h('pre', text)), h('p', h('small', 'All of it is in '), command(path))]
  }, sought)
}

/** @param {Tally} tally @param {Scene} scene */
const spent = (tally, scene) => scene.priced && ` · ${money(tally.costMicros)}`

/** @param {Step} step @param {Scene} scene */
function drawCell(step, scene) {
  const { tally } = step
  const summary = line(step, scene, 'summary.stop', 'sub-agent', step.name,
    h('span.dim', ` · ${step.title}`, !step.open && tally && ` · ${plural(tally.rounds, 'round')}`, tally && spent(tally, scene)))
  const inside = fold(step.id, summary, async () => [h('div.inner', ...drawAll(await get('cell', { spore: scene.spore, cell: step.cellNo, ...scene.sought }), scene))], !!step.sought)
  return h('div', inside, step.failed && step.detail && h('p.cause.bad', step.detail))
}

/** The many sub-agents of one call. Those with no answer are listed, and the rest unfold. @param {Step} step @param {Scene} scene */
function drawCells(step, scene) {
  const tally = /** @type {Tally} */ (step.tally)
  const query = { spore: scene.spore, turn: scene.turn, call: step.callNo }
  const summary = line(step, scene, 'summary.stop', 'sub-agents', plural(tally.cells, 'sub-agent'), tally.running > 0 && `, ${count(tally.running)} running`,
    tally.failed > 0 && h('span.bad', `, ${count(tally.failed)} failed`), h('span.dim', spent(tally, scene)))
  const listed = step.steps ?? []
  const unlisted = tally.failed - listed.filter(cell => cell.failed).length
  /** @param {Place} query @returns {Promise<HTMLElement[]>} */
  const rest = async query => {
    const { rows, more } = await get('cells', query)
    const next = button(`${step.id}/more`, 'More sub-agents', async () => {
      next.toggleAttribute('disabled', true)
      next.replaceWith(...(await rest({ ...query, after: rows.at(-1)?.cellNo }).catch(error => [h('p.bad', error.message)])))
    })
    const others = rows.filter(cell => !listed.some(shown => shown.id === cell.id))
    return [...drawAll(others.map(cell => ({ ...cell, id: `${cell.id}/${query.failed ?? 'all'}` })), scene), ...(more ? [next] : [])]
  }
  return h('div', fold(step.id, summary, async () => [h('div.inner', ...(await rest(query)))]),
    h('div.inner', ...drawAll(listed, scene),
      unlisted > 0 && fold(`${step.id}/failed`, h('summary.stop.line.failed', h('span.label', 'sub-agents'), h('span.what', `${count(unlisted)} more failed`)),
        async () => [h('div.inner', ...(await rest({ ...query, failed: 'failed' })))])))
}

/** @param {Step} step @param {Scene} scene */
function timing({ start, end, open, outcome, failed, detail, kind }, { began, live }) {
  const running = Boolean(open && live)
  const word = failed && outcome === 'exit' && detail ? detail : outcome
  const said = (failed || kind !== 'tool') && (word || (failed && 'failed'))
  const bar = (end || running) && set(h(running ? 'i.running' : 'i'), { '--from': Date.parse(start) - began, '--to': end ? Date.parse(end) - began : 'var(--end)' })
  return [
    said && set(h('span.outcome' + (failed ? '.bad' : '.dim'), said), { title: detail }),
    set(h('span.track', bar), { title: when(start) }),
    h('span.took', running ? 'running' : end && duration(start, end)),
  ]
}
