import { h, link, set } from './dom.js'
import { money, plural } from './format.js'

const date = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' })

/** @param {string} day */
const nameOf = day => date.format(new Date(day))

/** The day that the reader has picked. @param {Report} report */
export const dayName = ({ day, days }) => (day === days.at(-1)?.key ? 'Today' : nameOf(day))

/** The chart of spending. Each bar links to its day. @param {Report} report @param {Place} place */
export function chart({ days, day: picked, total, unreadable }, place) {
  const { estimatedMicros, unpricedCalls, unmeteredCalls = 0 } = total
  const most = Math.max(...days.map(day => day.pricedMicros)) || 1e6
  const unit = 10 ** Math.floor(Math.log10(most))
  const top = unit * ([1, 2, 4, 6, 8].find(n => n * unit >= most) ?? 10)
  const bars = days.map(({ key: day, pricedMicros, turns }, i) => {
    const parts = [pricedMicros > 0 && h('i'), (days.length - 1 - i) % 5 === 0 && h('span', nameOf(day))]
    return set(turns ? link('.day', { ...place, day, sort: 'day' }, ...parts) : set(h('div.day', ...parts), { role: 'img' }),
      { '--share': pricedMicros / top, 'aria-label': `${nameOf(day)}: ${money(pricedMicros)}, ${plural(turns, 'turn')}`, 'aria-current': day === picked && 'date' })
  })
  const notes = [
    estimatedMicros > 0 && `${money(estimatedMicros)} is estimated`,
    unpricedCalls > 0 && `leaves out ${plural(unpricedCalls, 'call')} with no known price`,
    unmeteredCalls > 0 && `leaves out ${plural(unmeteredCalls, 'call')} that a subscription paid for`,
    unreadable && `cannot read ${unreadable.join(', ')}`,
  ]
  return h('section.card.chart', h('h2', 'Spend by day', h('small', notes.filter(Boolean).join(' · '))),
    h('div.plot', h('div.scale', ...[top, top / 2, 0].map(value => h('span', money(value)))), h('div.days', ...bars)))
}

/** @param {Report} report */
export const dearest = report =>
  h('section.card.dearest', h('h2', 'Most expensive turns', h('small', dayName(report))),
    ...report.dearest.map(({ spore, costMicros, turn }) => {
      const parts = [h('span.what', h('strong', spore), h('span.dim', turn ? ` · turn ${turn.turnNo} · ${turn.asked}` : ' · removed')), h('span', money(costMicros))]
      return turn ? link('.line', { spore, turn: turn.turnNo }, ...parts) : h('div.line', ...parts)
    }),
    !report.dearest.length && h('p.more.dim', 'Nothing was spent.'))
