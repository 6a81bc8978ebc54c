import { byId, encode } from './dom.js'

const root = document.documentElement
const showHelp = () => /** @type {HTMLDialogElement} */ (byId('keys')).showModal()

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches
  root.dataset.theme = dark ? 'light' : 'dark'
  sessionStorage.setItem('theme', root.dataset.theme)
}

/** @param {1 | -1} by */
function moveFocus(by) {
  const stops = [.../** @type {NodeListOf<HTMLElement>} */ (byId('main').querySelectorAll('.stop'))].filter(stop => stop.checkVisibility())
  const at = stops.findIndex(stop => stop === document.activeElement)
  stops[at < 0 && by < 0 ? stops.length - 1 : at + by]?.focus()
}

/** @param {Place} place @param {1 | -1} by */
function moveTurn({ spore, upTo }, by) {
  const current = document.querySelector('[aria-current]')
  const neighbour = by < 0 ? current?.nextElementSibling : current?.previousElementSibling
  const turn = Number(byId('main').querySelector('[data-turn]')?.getAttribute('data-turn')) + by
  if (neighbour) location.hash = encode({ spore, turn, upTo: neighbour.matches('.turn') ? upTo : undefined })
}

/** @param {() => Place} place */
export function listenToKeys(place) {
  /** @type {Record<string, () => void>} */
  const actions = {
    j: () => moveFocus(1), k: () => moveFocus(-1), '[': () => moveTurn(place(), -1), ']': () => moveTurn(place(), 1),
    g: () => location.assign('#'), '/': () => byId('phrase').focus(), t: switchTheme, '?': showHelp,
  }
  addEventListener('keydown', event => {
    if (event.target instanceof HTMLInputElement) {
      if (event.key === 'Escape') event.target.blur()
    } else if (Object.hasOwn(actions, event.key) && (event.getModifierState('AltGraph') || !(event.ctrlKey || event.metaKey || event.altKey))) {
      event.preventDefault()
      actions[event.key]()
    }
  })
  byId('theme').addEventListener('click', switchTheme)
  byId('help').addEventListener('click', showHelp)
  byId('keys').addEventListener('click', () => /** @type {HTMLDialogElement} */ (byId('keys')).close())
  const chosen = sessionStorage.getItem('theme')
  if (chosen) root.dataset.theme = chosen
}
