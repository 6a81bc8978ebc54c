import { get } from './api.js'
import { h, link } from './dom.js'
import { command } from './format.js'
import { slow } from './slow.js'

const ask = slow(() => get('needs', {}))

/** What spore health finds, except for advice. It is undefined until the first check has ended. */
export const allNeeds = async () => (await ask(''))?.filter(need => need.level !== 'advice')

/** @param {string | undefined} name */
const leadOf = name => name?.split('@')[0]

/** The findings for one spore or conversation: its own, its conversations', and those that stop all spores. @param {string} name */
export const needsOf = async name =>
  (await allNeeds())?.filter(({ spore, stops, type }) => {
    const holdsUp = stops || type === 'SPEND_LIMIT' || type === 'PAUSED'
    return spore === name || leadOf(spore) === name || (holdsUp && (!spore || spore === leadOf(name)))
  }) ?? []

/** The state to show, in place of "running" or "idle", for a spore with such a finding. @type {Record<string, string>} */
export const needStates = { AWAITS_APPROVAL: 'waiting', PAUSED: 'paused', SPEND_LIMIT: 'at its limit', CHANGES_PENDING: 'to review' }

/** A hint, with its commands set apart for copying. @param {string} hint @param {string[]} commands */
function withCommands(hint, commands) {
  const parts = commands.flatMap(line => {
    const at = hint.indexOf(line)
    if (at < 0) return []
    const before = hint.slice(0, at)
    hint = hint.slice(at + line.length)
    return [before, command(line)]
  })
  return [...parts, hint]
}

/**
 * Those that pass by themselves come last, and are not counted.
 * @param {Need[]} needs
 * @param {string} [here] The spore that is open, which needs no link.
 */
export function needsCard(needs, here) {
  const { problem = [], wait = [] } = Object.groupBy(needs, need => need.level)
  const row = (/** @type {Need} */ { spore, message, hint = '', commands = [], at }) =>
    h('div.hit', h('p', spore && spore !== here && h('span', link('.stop', { spore }, h('strong', spore)), ' · '), message),
      h('p.fix', ...withCommands(hint, commands), at && spore && h('span.dismiss', 'or dismiss it: ', command(`spore health ${spore} --dismiss`))))
  return h('section.card.list' + (problem.length ? '.needs' : ''),
    problem.length > 0 && h('h2.warn', 'Need attention'), ...problem.map(row), wait.length > 0 && h('h2', 'Waiting', h('small', 'these clear up by themselves')), ...wait.map(row))
}
