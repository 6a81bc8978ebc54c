import { get } from './api.js'
import { h, keep, link, set } from './dom.js'
import { ago, dollars, pill, plural, since } from './format.js'

// Adding up a month costs far more than a listing, so it is not done at every change.
const reportLife = 5000

/** @type {{at: number, report: Report} | undefined} */
let latest

/** @param {Spend | undefined} spend */
const usd = spend => (spend ? (spend.costMicros + spend.estimatedMicros) / 1e6 : 0)

/**
 * @param {AbortSignal} signal
 * @returns {Promise<View>}
 */
export async function overview(signal) {
  const stale = !latest || Date.now() - latest.at > reportLife
  const [spores, report] = await Promise.all([get('spores', {}, signal), latest && !stale ? latest.report : get('spend', {}, signal)])
  if (stale) latest = { at: Date.now(), report }
  if (!spores.length) return { main: [h('div.empty', h('h1', 'No spores yet'), h('p', h('code', 'spore define NAME'), ' makes one.'))] }

  const count = (/** @type {string[]} */ ...states) => spores.filter(s => states.includes(s.state)).length
  const figures = [
    ['Running', `${count('running')} of ${spores.length}`],
    ['Need a look', String(count('waiting', 'halted', 'failed', 'crashed', 'broken'))],
    ['Spent today', dollars(usd(report.by.day.at(-1)))],
    [`Last ${report.by.day.length} days`, dollars(usd(report.total))],
  ]
  const spent = new Map(report.by.spore.map(spend => [spend.key, usd(spend)]))
  return {
    main: [
      keep('figures', figures, () => h('dl.figures', ...figures.map(([name, value]) => h('div.card', h('dt', name), h('dd', value))))),
      keep('chart', report, () => chart(report)),
      keep('spores', [spores, [...spent], spores.map(s => s.last && since(activeAt(s.last)))], () =>
        h('section.card.spores',
          h('div.row.heads', ...['Spore', 'State', 'Latest', 'Model', 'Turns', 'Spent', 'Active'].map(name => h('span', name))),
          ...spores.map(spore => row(spore, spent.get(spore.name) ?? 0)))),
    ],
  }
}

/** @param {Turn} turn */
const activeAt = turn => turn.endedAt ?? turn.startedAt

/** @param {Status} spore @param {number} spent */
function row({ name, state, last, problem, description, model, turns, waiting }, spent) {
  const progress = state === 'running' && last && !last.stopReason && `Turn ${last.turnNo} began ${since(last.startedAt)}`
  const news = problem?.message || progress || last?.detail || last?.output || last?.because || description
  return link('.row.stop', { spore: name },
    h('strong', name), h('span', pill(state)), h('span.dim', waiting > 0 && `${plural(waiting, 'message')} waiting. `, news?.replace(/\s+/g, ' ')),
    h('span.dim', model), h('span', turns.toLocaleString('en')), h('span', dollars(spent)), h('span.dim', last ? ago(activeAt(last)) : 'never'))
}

/** @param {Report} report */
function chart({ by: { day: days }, total, tz, unreadable }) {
  const most = Math.max(...days.map(usd)) || 1
  const unit = 10 ** Math.floor(Math.log10(most))
  const top = unit * ([1, 2, 4, 6, 8].find(n => n * unit >= most) ?? 10)
  const date = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' })
  const bars = days.map((day, i) => {
    const name = date.format(new Date(day.key))
    const label = `${name}: ${dollars(usd(day))}, ${plural(day.turns, 'turn')}`
    return set(h('div.day', usd(day) > 0 && h('i'), (days.length - 1 - i) % 5 === 0 && h('span', name)),
      { '--share': usd(day) / top, role: 'img', 'aria-label': label, tabindex: day.turns > 0 && 0 })
  })
  const notes = [
    tz !== 'Local' && tz,
    total.estimatedMicros > 0 && `${dollars(total.estimatedMicros / 1e6)} is estimated`,
    total.unpricedCalls > 0 && `leaves out ${plural(total.unpricedCalls, 'call')} with no known price`,
    unreadable && `cannot read ${Object.keys(unreadable).join(', ')}`,
  ]
  return h('section.card.chart', h('h2', 'Spend by day', h('small', notes.filter(Boolean).join(' · '))),
    h('div.plot', h('div.scale', ...[top, top / 2, 0].map(value => h('span', dollars(value)))), h('div.days', ...bars)))
}
