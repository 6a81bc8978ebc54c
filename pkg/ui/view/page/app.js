import { get, Gone } from './api.js'
import { byId, encode, forget, h, link, sync } from './dom.js'
import { listenToKeys } from './keys.js'
import { overview } from './overview.js'
import { arrive, leave, update } from './pane.js'
import { search } from './search.js'
import { turnView } from './turn.js'
import { enterVisit, visit } from './visit.js'

const phrase = /** @type {HTMLInputElement} */ (byId('phrase'))

/** @returns {Record<string, string>} */
const currentPlace = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)))

/** @param {number} ms @param {AbortSignal} cutShort */
const sleep = (ms, cutShort) =>
  new Promise(resolve => {
    setTimeout(resolve, cutShort.aborted ? 0 : ms)
    cutShort.addEventListener('abort', resolve)
  })

let stay = new AbortController()

/** Ends the wait for the next change. */
let patience = new AbortController()

/** Draws the place that the address names. It draws it again after each change, until the reader leaves. */
async function follow(afresh = false) {
  stay.abort()
  const { signal } = (stay = new AbortController())
  const place = currentPlace()
  leave()
  enterVisit(afresh)
  forget()
  for (let first = true; !signal.aborted; ) {
    const waiting = AbortSignal.any([signal, (patience = new AbortController()).signal])
    try {
      // The stamp is taken before the data, so that no change falls between them.
      const stamp = (visit.stamp = await get('wait', {}, signal))
      const began = performance.now()
      const view = await (place.q ? search(place, signal) : place.spore ? turnView(place, signal) : overview(place, signal)).catch(explain)
      if (signal.aborted) return
      report(place.q ? '' : 'live')
      if (first) enter(place, view)
      else update(view)
      first = false
      if (place.q) return
      await sleep(Math.max(200, 4 * (performance.now() - began)), waiting)
      await get('wait', { stamp }, waiting)
    } catch (error) {
      if (waiting.aborted) continue
      report('disconnected', error instanceof Error ? error.message : String(error))
      // Keep what is shown, unless it belongs to another place.
      if (first) enter(place, { main: [] })
      await sleep(2000, signal)
    }
    // A browser has only a few connections for all its tabs.
    while (document.hidden) await new Promise(resolve => document.addEventListener('visibilitychange', resolve, { once: true }))
  }
}

/** @param {Record<string, string>} place @param {View} view */
function enter(place, view) {
  const [spore, conversation] = place.spore?.split('@') ?? []
  document.title = place.spore ? `${place.spore} · spore` : 'spore'
  sync(byId('crumb'), [spore && link('', { spore }, spore), conversation && link('', { spore: place.spore }, '@' + conversation)].filter(part => !!part))
  phrase.value = place.q ?? ''
  phrase.placeholder = `Search ${place.spore ?? 'all transcripts'}`
  arrive(view)
}

/** @param {Error} error @returns {View} */
function explain(error) {
  if (error instanceof Gone) throw error
  return { main: [h('div.empty', h('h1', 'Nothing to show'), h('p', error.message))] }
}

/** @param {string} state @param {string} trouble */
function report(state, trouble = '') {
  if (byId('link').textContent !== state) sync(byId('link'), state ? [h('i.dot.' + (trouble ? 'bad' : 'good')), h('span', state)] : [])
  if (byId('trouble').textContent !== trouble) byId('trouble').textContent = trouble
}

byId('search').addEventListener('submit', event => {
  event.preventDefault()
  const hash = encode({ spore: currentPlace().spore, q: phrase.value.trim() || undefined })
  phrase.blur()
  if (hash === location.hash.slice(1)) follow(true)
  else location.hash = hash
})
addEventListener('hashchange', () => follow())
addEventListener('redraw', () => patience.abort())
history.scrollRestoration = 'manual'
listenToKeys()
follow()
