// Puts a view in the main pane, and keeps the reader's place in it.

import { byId, loaded, sweep, sync } from './dom.js'
import { visit } from './visit.js'

const main = byId('main')

/** The visit that the pane shows. @type {Visit | undefined} */
let shown

const focusedKey = () => (document.activeElement instanceof HTMLElement ? document.activeElement.dataset.key : undefined)

/** @param {string | undefined} key */
function focus(key) {
  const element = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`)
  if (element instanceof HTMLElement) element.focus({ preventScroll: true })
}

const newestStep = () => main.querySelector('.page.latest > :last-child')

/** How far the end of an element lies below the pane's. @param {Element} element */
const overhang = element => element.getBoundingClientRect().bottom - main.getBoundingClientRect().bottom

/** @param {Element} element */
export const isAbove = element => element.getBoundingClientRect().bottom < main.getBoundingClientRect().top

function showNewest() {
  const newest = newestStep()
  if (newest) main.scrollTop += Math.max(overhang(newest) + 32, 0)
}

/** @param {View} view */
function put(view) {
  sync(byId('turns'), view.side ?? [])
  sync(main, view.main.map(part => (part instanceof HTMLElement ? part : part())))
  sweep()
}

/** Notes the reader's place, for Back. */
export function leave() {
  if (shown) shown.left = { scroll: main.scrollTop, focus: focusedKey() }
  shown = undefined
}

/** Shows a new place: where the reader left it, or what was sought, or the newest step of a running turn. @param {View} view */
export async function arrive(view) {
  const here = (shown = visit)
  put(view)
  main.dataset.place = location.hash
  main.scrollTop = 0
  // With the focus here, the keys scroll the pane, and Tab goes on to its first row.
  if (!(document.activeElement instanceof HTMLInputElement)) main.focus({ preventScroll: true })
  document.querySelector('nav [aria-current]')?.scrollIntoView({ block: 'nearest', inline: 'nearest' })
  requestAnimationFrame(() => setTimeout(() => performance.mark('shown')))
  const seek = () => {
    const sought = main.querySelector('.sought mark') ?? main.querySelector('.sought')
    if (here.left) {
      main.scrollTop = here.left.scroll
      focus(here.left.focus)
    } else if (sought) sought.scrollIntoView({ block: 'center' })
    else if (view.running) showNewest()
  }
  seek()
  if ((await loaded()) && shown === here) seek()
}

/** Draws the same place again. The newest step stays in view if it was, and otherwise the row at the top stays where it is. @param {View} view */
export function update(view) {
  const key = focusedKey()
  const newest = newestStep()
  const following = newest ? overhang(newest) < 8 && !isAbove(newest) : view.running && !main.querySelector('.page')
  const anchor = [...main.querySelectorAll('.page > *')].find(step => !isAbove(step))
  const anchorTop = anchor?.getBoundingClientRect().top ?? 0
  const paged = main.querySelector('.page')
  put(view)
  if (anchor?.isConnected && paged !== main.querySelector('.page')) main.scrollTop += anchor.getBoundingClientRect().top - anchorTop
  if (following) showNewest()
  if (document.activeElement === document.body) focus(key)
  if (document.activeElement === document.body) main.focus({ preventScroll: true })
}
