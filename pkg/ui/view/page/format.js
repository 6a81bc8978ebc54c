import { h, set } from './dom.js'

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' })

/** @param {number} usd Nothing spent is ever shown as zero. */
export const dollars = usd => '$' + usd.toFixed(usd === 0 || usd >= 1 ? 2 : usd >= 0.0001 ? 4 : 6).replace(/(\.\d\d+?)0+$/, '$1')

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`

/** @param {Tokens} t */
export const tokens = t =>
  `${compact.format(t.input + t.cacheRead + t.cacheWrite + (t.cacheWrite1h ?? 0))} in · ${compact.format(t.output + t.thinking)} out`

/** @param {string} from @param {string} to */
export function duration(from, to) {
  const ms = Math.max(Date.parse(to) - Date.parse(from), 0)
  const s = Math.floor(ms / 1000)
  if (s < 1) return `${ms}ms`
  if (s < 60) return `${(Math.floor(ms / 100) / 10).toFixed(1)}s`
  return s < 3600 ? `${Math.floor(s / 60)}m${s % 60}s` : `${Math.floor(s / 3600)}h${Math.floor(s / 60) % 60}m`
}

/** @param {string} at */
export const when = at => moment.format(new Date(at))

/** @param {string} at */
export function since(at) {
  const minutes = Math.floor((Date.now() - Date.parse(at)) / 60000)
  if (minutes < 1) return 'just now'
  return (minutes < 60 ? `${minutes}m` : minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`) + ' ago'
}

/** @param {string} at */
export const ago = at => set(h('time', since(at)), { datetime: at, title: when(at) })

/** @param {string} word A spore's state, or a turn's stop reason. */
export function tone(word) {
  if (word === 'running') return 'live'
  if (/^(idle|quiet|cancelled)$/.test(word)) return 'calm'
  if (/^(waiting|question|wrapped|soft:.*)$/.test(word)) return 'warn'
  return word === 'answer' ? 'good' : 'bad'
}

/** @param {string} word */
export const pill = word => h('span.pill.' + tone(word), word)
