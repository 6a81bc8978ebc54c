import { get } from './api.js'
import { batchNews } from './batch.js'
import { h, keep, link, set } from './dom.js'
import { ago, command, count, firstLine, money, pill, plural, since } from './format.js'
import { allNeeds, needsCard, needStates } from './needs.js'
import { slow } from './slow.js'
import { chart, dayName, dearest } from './spend.js'

const conversationsListed = 3

const spendOf = slow(query => get('spend', JSON.parse(query)))

/**
 * The overview. The place may pick a day and an order, unfold one spore's conversations, or ask for the one-off runs.
 * @param {Place} place
 * @param {AbortSignal} signal
 * @returns {Promise<View>}
 */
export async function overview(place, signal) {
  const [all, report, needs] = await Promise.all([get('spores', { runs: place.runs }, signal), spendOf(JSON.stringify({ day: place.day, runs: place.runs })), allNeeds()])
  const rows = rowsOf(all, place, report, needs ?? [])
  const table = keep('spores', [rows, report?.day, rows.map(row => row.at && since(row.at))], () => h('section.card.spores', heads(place, report), ...rows.map(drawRow)))
  if (place.runs) return { main: [keep('title', all.length, () => h('h1', 'One-off runs and batches', report && report.runs > all.length && h('small', `the latest ${all.length}`))), table] }
  if (!rows.length && !needs?.length) return { main: [h('div.empty', h('h1', 'No spores yet'), h('p', command('spore define NAME'), ' makes one.'))] }

  const figures = [
    ['Running', count(all.filter(s => s.state === 'running').length)],
    ['Need attention', needs && count(needs.filter(need => need.level === 'problem').length)],
    ['Spent today', report && money(report.days.at(-1)?.pricedMicros ?? 0)],
    ['Last 30 days', report && money(report.total.pricedMicros)],
  ]
  return {
    main: [
      keep('figures', figures, () => h('dl.figures', ...figures.map(([name, value]) => h('div.card', h('dt', name), h('dd', value ?? '…'))))),
      needs?.length && keep('needs', needs, () => needsCard(needs)),
      keep('spend', report, () => (report ? h('div.spend', chart(report, place), dearest(report)) : h('div.spend.card'))),
      table,
    ].filter(card => !!card),
  }
}

/** @type {Record<string, (a: Row, b: Row) => number>} */
const orders = {
  day: (a, b) => (b.spent?.day ?? 0) - (a.spent?.day ?? 0),
  all: (a, b) => (b.spent?.all ?? 0) - (a.spent?.all ?? 0),
  turns: (a, b) => (b.turns ?? 0) - (a.turns ?? 0),
  active: (a, b) => Date.parse(b.at ?? '0') - Date.parse(a.at ?? '0'),
}

/**
 * A spore's row counts its conversations too, which follow it. The rows that are not inner add up to the total.
 * @param {Status[]} all
 * @param {Place} place
 * @param {Report | undefined} report
 * @param {Need[]} needs
 */
function rowsOf(all, place, report, needs) {
  const spentBy = (/** @type {string} */ row) => report && (Object.hasOwn(report.rows, row) ? report.rows[row] : { day: 0, all: 0 })
  const families = [...Map.groupBy(all, status => status.name.split('@')[0])].map(([lead, [main, ...others]]) => {
    const inner = others.map(status => ({ ...rowOf(status, needs), inner: true, spent: spentBy(status.name) }))
      .sort(orders[place.sort ?? ''] ?? ((a, b) => Number(b.state === 'running') - Number(a.state === 'running') || orders.active(a, b)))
    /** @type {Row[]} */
    const listed = place.open === lead || inner.length <= conversationsListed + 1 ? inner
      : [...inner.slice(0, conversationsListed), { name: `and ${count(inner.length - conversationsListed)} more`, to: { ...place, open: lead }, news: '', inner: true }]
    return { head: { ...rowOf(main, needs), spent: spentBy(lead) }, listed }
  })
  const rows = families.sort((a, b) => orders[place.sort ?? '']?.(a.head, b.head) ?? 0).flatMap(({ head, listed }) => [head, ...listed])
  if (!report || place.runs) return rows
  const otherRuns = report.runs - all.filter(status => status.batch).length
  const [runs, removed] = [spentBy('(runs)'), spentBy('(removed)')]
  if (otherRuns > 0 || runs?.all) rows.push({ name: 'Other runs', to: { runs: 'all', day: place.day }, news: `one-off runs and earlier batches: ${count(otherRuns)}`, spent: runs })
  if (removed?.all) rows.push({ name: 'Removed', news: 'spores that were removed', spent: removed })
  return rows
}

/** @param {Status} status @param {Need[]} needs @returns {Row} */
function rowOf({ name, state, last, problem, description, title, model, turns, waiting, batch }, needs) {
  const need = needs.find(need => need.spore === name)
  const held = needs.find(({ spore, type }) => needStates[type] && (spore ? spore === name : !batch && state === 'idle'))
  const heldAs = held && (state === 'idle' || held.type === 'AWAITS_APPROVAL') && needStates[held.type]
  const progress = state === 'running' && last && !last.stopReason && `Turn ${last.turnNo} began ${since(last.startedAt)}`
  const news = (batch && `${batch.precursor}: ${batchNews(batch)}`) || need?.message || problem?.message || progress || last?.detail || (name.includes('@') && title) || last?.output || last?.because || description || title
  return {
    name, to: { spore: name }, state: heldAs || state, model, turns, at: last && (last.endedAt ?? last.startedAt),
    news: (waiting > 0 ? `${plural(waiting, 'message')} waiting. ` : '') + (firstLine(news) ?? ''),
  }
}

/** @param {Place} place @param {Report | undefined} report */
function heads(place, report) {
  const sorter = (/** @type {string} */ name, /** @type {string | undefined} */ sort) => set(link('', { ...place, sort }, name), { 'aria-pressed': sort === place.sort && 'true' })
  return h('div.row.heads', sorter('Spore', undefined), h('span', 'State'), h('span', 'Latest'), h('span', 'Model'),
    sorter('Turns', 'turns'), sorter(report ? dayName(report) : 'Today', 'day'), sorter('30 days', 'all'), sorter('Active', 'active'))
}

/** @param {Row} row */
function drawRow({ name, to, inner, state, news, model, turns, spent, at }) {
  const cells = [
    h(state ? 'strong' : 'span', inner ? name.slice(Math.max(name.indexOf('@'), 0)) : name), h('span', state && pill(state)), h('span.dim', news), h('span.dim', model),
    h('span', turns !== undefined && count(turns)), h('span', spent && money(spent.day)), h('span', spent && money(spent.all)), h('span.dim', at ? ago(at) : state && 'never'),
  ]
  const classes = '.row' + (inner ? '.of' : '')
  return to ? link(classes + '.stop', to, ...cells) : h('div' + classes, ...cells)
}
