import { get } from './api.js'
import { byId, encode, h, link, sweep, sync } from './dom.js'
import { listenToKeys } from './keys.js'
import { overview } from './overview.js'
import { search } from './search.js'
import { turnView } from './turn.js'

const main = byId('main')
const phrase = /** @type {HTMLInputElement} */ (byId('phrase'))

/** @returns {Record<string, string>} */
const currentPlace = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)))

/** @param {number} ms */
const sleep = ms => new Promise(resolve => setTimeout(resolve, ms))

let visit = new AbortController()

/** Draws the place in the address, and again after each change until the reader leaves it. */
async function follow() {
  visit.abort()
  const { signal } = (visit = new AbortController())
  const place = currentPlace()
  document.title = place.spore ? `${place.spore} · spore` : 'spore'
  sync(byId('crumb'), place.spore ? [link('', { spore: place.spore }, place.spore)] : [])
  phrase.value = place.q ?? ''
  phrase.placeholder = `Search ${place.spore ?? 'all transcripts'}`
  for (let first = true, stamp; !signal.aborted; ) {
    try {
      // The stamp is taken before the data, so that no change falls between them.
      stamp = await get('wait', { stamp }, signal)
      const began = performance.now()
      const view = await (place.q ? search(place, signal) : place.spore ? turnView(place, signal) : overview(signal)).catch(explain)
      if (signal.aborted) return
      show(view, first)
      report('live', place.q ? '' : 'live')
      first = false
      if (place.q) return
      await sleep(Math.max(200, 4 * (performance.now() - began)))
    } catch {
      if (signal.aborted) return
      report('bad', 'disconnected')
      stamp = undefined
      await sleep(2000)
    }
    // A browser has only a few connections for all its tabs.
    while (document.hidden) await new Promise(resolve => document.addEventListener('visibilitychange', resolve, { once: true }))
  }
}

/** @param {Error} error @returns {View} */
function explain(error) {
  if (error instanceof TypeError) throw error // the server is gone, and what is shown is the best there is
  return { main: [h('div.empty', h('h1', 'Nothing to show'), h('p', error.message))] }
}

/** @param {string} tone @param {string} text */
function report(tone, text) {
  if (byId('link').textContent !== text) sync(byId('link'), text ? [h('i.dot.' + (tone === 'live' ? 'good' : tone)), h('span', text)] : [])
}

/** @param {View} view @param {boolean} first */
function show(view, first) {
  const focused = document.activeElement
  const following = main.scrollTop > 0 && main.scrollHeight - main.scrollTop - main.clientHeight < 40
  sync(byId('turns'), view.side ?? [])
  sync(main, view.main)
  sweep()
  if (focused instanceof HTMLElement && focused.dataset.key && !focused.isConnected) {
    const again = document.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`)
    if (again instanceof HTMLElement) again.focus({ preventScroll: true })
  }
  if (first) {
    main.scrollTop = main.querySelector('.running') ? main.scrollHeight : 0
    main.querySelector('.sought')?.scrollIntoView({ block: 'center' })
    document.querySelector('[aria-current]')?.scrollIntoView({ block: 'nearest' })
    requestAnimationFrame(() => setTimeout(() => performance.mark('shown')))
  } else if (following && main.querySelector('.steps')) {
    main.scrollTop = main.scrollHeight
  }
}

byId('search').addEventListener('submit', event => {
  event.preventDefault()
  location.hash = encode({ spore: currentPlace().spore, q: phrase.value.trim() || undefined })
  phrase.blur()
})
addEventListener('hashchange', follow)
listenToKeys(currentPlace)
follow()
