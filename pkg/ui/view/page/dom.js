// All text reaches the document through h, as text nodes.

import { visit } from './visit.js'

// Control characters, and those that reorder text, could hide part of a command or a diff.
const hidden = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g

/** @param {string} character */
function reveal(character) {
  const code = character.charCodeAt(0)
  return code < 0x20 ? '^' + String.fromCharCode(0x40 + code) : `<U+${code.toString(16).toUpperCase().padStart(4, '0')}>`
}

/**
 * Makes an element from a selector such as 'span.pill.ok'.
 * @param {string} selector
 * @param {...Child} children
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.')
  const element = document.createElement(tag)
  element.classList.add(...classes.filter(Boolean))
  for (const child of children) {
    if (child instanceof Node) element.append(child)
    else if (child) element.append(String(child).replace(hidden, reveal))
  }
  return element
}

/**
 * Sets attributes, and style properties for the names that start with --.
 * @param {HTMLElement} element
 * @param {Record<string, string | number | false | undefined>} values
 */
export function set(element, values) {
  for (const [name, value] of Object.entries(values)) {
    if (value === false || value === undefined) continue
    if (name.startsWith('--')) element.style.setProperty(name, String(value))
    else element.setAttribute(name, String(value))
  }
  return element
}

/** @param {Place} place */
export const encode = place => String(new URLSearchParams(Object.entries(place).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]))))

/**
 * A link, which can only lead to another place in the page.
 * @param {string} classes
 * @param {Place} place
 * @param {...Child} children
 */
export const link = (classes, place, ...children) => set(h('a' + classes, ...children), { href: '#' + encode(place), 'data-key': classes + encode(place) })

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id))

/**
 * Makes these the children, and leaves alone those that already are, so that focus and a selection survive.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function sync(parent, children) {
  const wanted = new Set(/** @type {Node[]} */ (children))
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove()
  let next = parent.firstChild
  for (const child of children) {
    if (child === next) next = child.nextSibling
    else parent.insertBefore(child, next)
  }
  return parent
}

/** @type {Map<string, {from: string, element: HTMLElement}>} */
const kept = new Map()

/**
 * Builds an element again only if what it is made from has changed.
 * @param {string} key
 * @param {unknown} data
 * @param {() => HTMLElement} build
 */
export function keep(key, data, build) {
  const from = JSON.stringify(data)
  let known = kept.get(key)
  if (!known || known.from !== from) kept.set(key, (known = { from, element: build() }))
  return known.element
}

/** Forgets the elements that have left the document. */
export function sweep() {
  for (const [key, { element }] of kept) if (!element.isConnected) kept.delete(key)
}

export const forget = () => kept.clear()

/**
 * @param {string} key
 * @param {string} label
 * @param {() => void} act
 */
export function button(key, label, act) {
  const element = set(h('button.more.stop', label), { type: 'button', 'data-key': key })
  element.addEventListener('click', act)
  return element
}

/** The bodies of rows that are still loading. @type {Set<Promise<unknown>>} */
const loading = new Set()

/** Waits for the bodies of all open rows, and says whether there were any to wait for. */
export async function loaded() {
  const any = loading.size > 0
  while (loading.size) await Promise.all(loading)
  return any
}

/**
 * A row that opens. Its body is built only then, and it stays as the reader left it when it is built again.
 * @param {string} key
 * @param {HTMLElement} summary
 * @param {() => Child[] | Promise<Child[]>} body
 * @param {boolean} open
 */
export function fold(key, summary, body, open = false) {
  const { unfolded } = visit
  const details = /** @type {HTMLDetailsElement} */ (h('details', set(summary, { 'data-key': key })))
  let built = false
  const build = () => {
    if (built || !details.open) return
    built = true
    const show = (/** @type {Child[]} */ children) => details.append(h('div.body', ...children))
    const children = body()
    if (Array.isArray(children)) return show(children)
    const load = children.then(show, error => show([h('p.bad', error.message)])).finally(() => loading.delete(load))
    loading.add(load)
  }
  details.open = unfolded.get(key) ?? open
  summary.addEventListener('click', () => unfolded.set(key, !details.open))
  details.addEventListener('toggle', build)
  build()
  return details
}
