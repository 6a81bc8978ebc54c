import { encode } from './dom.js'

/**
 * Asks the server. The address is relative, and so carries the token.
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {Place} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Name]>}
 */
export async function get(name, query, signal) {
  const response = await fetch(`api/${name}?${encode(query)}`, { signal })
  if (response.ok) return response.json()
  throw new Error(response.status === 403 ? await response.text() : (await response.json()).error)
}
