import { get } from './api.js'
import { batchCards } from './batch.js'
import { changesCard, changeStates } from './changes.js'
import { button, h, keep, link, set, sync } from './dom.js'
import { command, costOf, duration, nextSteps, pill, tokens, tone, when } from './format.js'
import { needsCard, needsOf } from './needs.js'
import { isAbove } from './pane.js'
import { drawStep } from './steps.js'
import { stateOf, turnList } from './turns.js'
import { proposalsCard, retryCommand, workCard } from './unattended.js'
import { redraw, visit } from './visit.js'

// A turn that is watched for a long time drops its first pages, so that each update stays cheap.
const pagesKept = 4

/**
 * A spore's turns, and one of them in full: the first in the list, unless the place names another.
 * @param {Place} place
 * @param {AbortSignal} signal
 * @returns {Promise<View>}
 */
export async function turnView(place, signal) {
  const { spore, entry, find, saved } = place
  const found = needsOf(String(spore))
  /** @param {Timeline} [shown] */
  const needed = async shown => {
    const needs = (await found).filter(need => !shown || !hasOwnCard(need, shown))
    return needs.length ? [keep('needs', needs, () => needsCard(needs, String(spore)))] : []
  }
  const list = await get('turns', place, signal)
  if (!list.turns.length) return { main: [...(await needed()), h('div.empty', h('h1', 'No turns yet'), h('p', command(`spore send ${spore} MESSAGE`), ' starts one.'))] }

  const turnNo = Number(place.turn ?? list.turns[0].turnNo)
  const sought = { entry, find, saved }
  const shown = await readPages({ spore, turn: turnNo, ...sought }, signal)
  const { turn, work, proposals } = shown
  const state = stateOf(turn, list)
  /** @type {Scene} */
  const scene = {
    spore: String(spore), turn: turnNo, sought, began: Date.parse(turn.startedAt), live: !list.crashed,
    priced: !turn.unpricedMicros, dirs: shown.dirs.length > 1 ? shown.dirs : [], undone: turn.changes === 'undone',
  }
  /** @type {View['main']} */
  const main = [keep('heading', [turn, state], () => heading(turn, state, scene.spore, !!shown.batch)), ...(turnNo === list.last ? await needed(shown) : [])]
  if (work) main.push(keep('work', work, () => workCard(work, scene.spore)))
  if (proposals) main.push(keep('proposals', proposals, () => proposalsCard(proposals, scene.spore)))
  main.push(...(shown.batch ? await batchCards(shown, shown.batch, place, signal) : [() => steps(shown, scene)]))
  if (shown.files.length) main.push(keep('files', [scene, turn.changes, shown.files], () => changesCard(shown, scene)))
  return { main, side: turnList(list, place, turnNo), running: state === 'running' }
}

/** Whether another card of the turn already shows this finding in more detail. @param {Need} need @param {Timeline} shown */
const hasOwnCard = ({ type, commands = [] }, { causes, proposals, work }) =>
  (causes && type === 'ITEMS_FAILED') || proposals?.some(({ id }) => commands[0]?.endsWith(` ${id}`)) || (work && commands.length === 1 && commands[0] === retryCommand(work))

/** Reads the pages that the reader has open. With no last page, they reach to the turn's end. @param {Place} query @param {AbortSignal} signal */
async function readPages(query, signal) {
  const here = visit
  const open = here.pages?.turn === query.turn ? here.pages : undefined
  const first = document.querySelector('.page')
  if (open && !open.to && document.querySelectorAll('.page').length > pagesKept && first && document.querySelector('.running') &&
    isAbove(first) && !first.querySelector('[open]') && first.getAttribute('data-page') === String(open.from)) open.from++
  const shown = await get('timeline', { ...query, from: open?.from, to: open?.to }, signal)
  const to = shown.from + shown.pages.length - 1
  if (!open) here.pages = { turn: shown.turn.turnNo, from: shown.from, to: to < shown.pageCount ? to : undefined }
  return shown
}

/** @param {Turn} turn @param {string} state @param {string} spore @param {boolean} isBatch */
function heading(turn, state, spore, isBatch) {
  const facts = [
    ['Started', when(turn.startedAt)], ['Took', turn.endedAt && duration(turn.startedAt, turn.endedAt)], ['Cost', costOf(turn)],
    ['Rounds', !isBatch && String(turn.rounds)], ['Tokens', !isBatch && tokens(turn.usage)],
    ['Model', turn.model], ['From', turn.source ? `${turn.origin}:${turn.source}` : turn.origin],
  ]
  const why = state === 'crashed' ? 'Its runner died before it recorded an end.' : !(isBatch && turn.error === 'UNANSWERED') && (turn.detail || turn.because)
  const changes = changeStates[turn.changes ?? '']
  return h('section.heading',
    h('h1', isBatch ? turn.asked : `Turn ${turn.turnNo}`, pill(state), turn.confinement !== 'contained' && pill(turn.confinement), changes && h('span.pill.warn', `changes ${changes}`)),
    h('dl.facts', ...facts.map(([name, value]) => value && h('div', h('dt', name), h('dd', value)))),
    why && h('p.why.' + tone(state), turn.error && h('strong', turn.error + ' '), why),
    state === 'running' && nextSteps(['Let it finish early', `spore wrap ${spore}`], ['Stop it', `spore stop ${spore}`]))
}

/** @param {Timeline} shown @param {Scene} scene */
function steps({ turn, pages, from, pageCount, pruned, died }, scene) {
  const to = from + pages.length - 1
  const rows = pages.map((steps, i) => {
    const page = sync(keep(`page/${from + i}`, turn.turnNo, () => set(h('div.page'), { 'data-page': from + i })), steps.map(step => drawStep(step, scene)))
    page.classList.toggle('latest', from + i === pageCount)
    return page
  })
  /** @param {string} label @param {Partial<OpenPages>} change */
  const widen = (label, change) =>
    keep(label, change, () => button(label, label, () => {
      Object.assign(visit.pages ?? {}, change)
      redraw()
    }))
  const all = pages.flat()
  if (from > 1) rows.unshift(widen('Earlier steps', { from: from - 1 }))
  if (pruned) rows.unshift(h('p.more.dim', 'The timings and connections of this turn were pruned. Its transcript is kept.'))
  if (to < pageCount) rows.push(widen('Later steps', { to: to + 1 < pageCount ? to + 1 : undefined }))
  if (to + 1 < pageCount) rows.push(keep('latest', turn.turnNo, () => link('.more.stop', { spore: scene.spore, turn: turn.turnNo }, 'Latest steps')))
  if (!all.length) rows.push(h('p.more.dim', 'No steps.'))

  const origin = from > 1 && all.length ? Date.parse(all[0].start) : scene.began
  const last = all.reduce((latest, step) => Math.max(latest, Date.parse(step.end ?? step.start)), origin)
  const end = to < pageCount || !scene.live || died ? last : turn.endedAt ? Date.parse(turn.endedAt) : Math.max(last, Date.now())
  return set(sync(keep('steps', turn.turnNo, () => h('section.card.steps')), rows), { '--origin': origin - scene.began, '--end': Math.max(end, origin + 1) - scene.began })
}
