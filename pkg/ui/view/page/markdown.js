import { h, set } from './dom.js'

// None of these tags can load anything, or link anywhere.
const tags = new Set('blockquote code div em h3 h4 h5 hr li ol p pre small span strong table td th tr ul'.split(' '))

/**
 * Builds a reply that the server has parsed.
 * @param {MarkdownNode} node
 * @returns {Child}
 */
export function markdown(node) {
  if (typeof node === 'string') return node
  const element = h(tags.has(node.tag) ? node.tag : 'span', ...(node.children ?? []).map(markdown))
  return set(element, { value: node.number })
}
