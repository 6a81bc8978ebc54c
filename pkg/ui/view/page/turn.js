import { get } from './api.js'
import { h, keep, link, set, sync } from './dom.js'
import { ago, dollars, duration, pill, plural, since, tokens, tone, when } from './format.js'
import { drawChange, drawStep } from './steps.js'

/**
 * A spore's turns, and one of them in full: the latest, unless the place names another.
 * @param {Place} place
 * @param {AbortSignal} signal
 * @returns {Promise<View>}
 */
export async function turnView(place, signal) {
  const { spore } = place
  let turns = await get('turns', { spore, upTo: place.upTo }, signal)
  if (!turns.length) return { main: [h('div.empty', h('h1', 'No turns yet'), h('p', h('code', `spore send ${spore} MESSAGE`), ' starts one.'))] }
  const page = await get('timeline', { ...place, turn: place.turn ?? turns[0].turnNo }, signal)
  const { turn } = page
  const crashed = [turn, turns[0]].some(t => !t.stopReason) && (await get('spores', {}, signal)).some(s => s.name === spore && s.state === 'crashed')
  const stateOf = (/** @type {Turn} */ t) => t.stopReason ?? (crashed ? 'crashed' : 'running')
  const listed = turns.some(t => t.turnNo === turn.turnNo)
  if (!listed) turns = await get('turns', { spore, upTo: turn.turnNo + 5 }, signal)

  const side = turns.map(t => {
    const current = t.turnNo === turn.turnNo
    return keep(`turn/${spore}/${t.turnNo}`, [t, current, stateOf(t), since(t.startedAt), place.upTo], () =>
      set(link('.turn', { spore, turn: t.turnNo, upTo: place.upTo },
        h('div', h('i.dot.' + tone(stateOf(t))), h('strong', `Turn ${t.turnNo}`), t.stopReason !== 'answer' && h('span.' + tone(stateOf(t)), stateOf(t)), ago(t.startedAt)),
        h('p', t.asked)), { 'aria-current': current && 'page' }))
  })
  const oldest = turns[turns.length - 1].turnNo
  if (place.upTo || !listed) side.unshift(link('.more', { spore }, 'Latest turns'))
  if (oldest > 1) side.push(link('.more', { spore, upTo: oldest - 1 }, 'Earlier turns'))

  const main = [keep('heading', [spore, turn, crashed], () => heading(turn, stateOf(turn))), steps(page, place, crashed)]
  if (page.changes.length) main.push(keep('files', [spore, turn.turnNo, page.changes], () => files(page, place)))
  return { main, side }
}

/** @param {Turn} turn @param {string} state */
function heading(turn, state) {
  const facts = [
    ['Started', when(turn.startedAt)], ['Took', turn.endedAt && duration(turn.startedAt, turn.endedAt)],
    ['Cost', (turn.settled ? '' : 'about ') + dollars(turn.treeUsd)], ['Rounds', String(turn.rounds)], ['Tokens', tokens(turn.usage)],
    ['Model', turn.model], ['From', turn.source ? `${turn.origin}:${turn.source}` : turn.origin],
  ]
  const why = state === 'crashed' ? 'Its runner died. The next message closes the turn.' : turn.detail || turn.because
  return set(h('section.heading',
    h('h1', `Turn ${turn.turnNo}`, pill(state), turn.confinement !== 'contained' && pill(turn.confinement)),
    h('dl.facts', ...facts.map(([name, value]) => value && h('div', h('dt', name), h('dd', value)))),
    why && h('p.why.' + tone(state), turn.error && h('strong', turn.error + ' '), why)), { 'data-turn': turn.turnNo })
}

/** @param {Timeline} page @param {Place} place @param {boolean} crashed */
function steps({ turn, steps, earlier, pruned, diedAt, latest }, place, crashed) {
  const here = { spore: place.spore, turn: turn.turnNo, upTo: place.upTo }
  const origin = Date.parse(earlier && steps.length ? steps[0].start : turn.startedAt)
  const last = Math.max(origin, ...steps.map(step => Date.parse(step.end ?? step.start)))
  const end = !latest || crashed || diedAt ? last : turn.endedAt ? Date.parse(turn.endedAt) : Math.max(last, Date.now())
  const scene = { place: here, origin, sought: Number(place.entry), live: !crashed }
  const rows = steps.map(step => keep(`step/${step.id}`, [step, scene], () => drawStep(step, scene)))
  if (earlier) rows.unshift(link('.more.stop', { ...here, seq: earlier.seq, before: earlier.entryNo }, 'Earlier steps'))
  if (pruned) rows.unshift(h('p.more.dim', 'The timings and connections of this turn were pruned. Its transcript is kept.'))
  if (!latest) rows.push(link('.more.stop', here, 'Latest steps'))
  if (!rows.length) rows.push(h('p.more.dim', 'No steps.'))
  return set(sync(keep('steps', here, () => h('section.card.steps')), rows), { '--span': Math.max(end - origin, 1) })
}

/** @param {Timeline} page @param {Place} place */
function files({ turn, changes, moreChanges }, { spore }) {
  return h('section.card.steps', h('h2', `${plural(changes.length + moreChanges, 'file')} changed`),
    ...changes.map(({ dir, path, kind, doubt, summary, runsUnasked }) =>
      drawChange({ spore, turn: turn.turnNo, dir, path }, kind, doubt, changes.length <= 3 && !summary, runsUnasked ? 'this machine runs it unasked' : summary)),
    moreChanges > 0 && h('p.more.dim', `and ${moreChanges} more, which spore diff shows`))
}
