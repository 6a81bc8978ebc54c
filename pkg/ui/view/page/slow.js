import { Gone } from './api.js'
import { redraw, visit } from './visit.js'

// A view waits this many milliseconds for a slow answer. It is then drawn without the answer, and again when that arrives.
const patience = 100

/**
 * Keeps an answer that costs far more than a listing from holding up the page. It is asked for at most a fifth of the time.
 * @template Answer
 * @param {(key: string) => Promise<Answer>} ask
 * @returns {(key: string) => Promise<Answer | undefined>}
 */
export function slow(ask) {
  /** @type {Map<string, {answer?: Answer, error?: unknown, stamp?: number, restsUntil: number, asking?: Promise<void>, late?: boolean, timer?: number}>} */
  const known = new Map()
  return async key => {
    const state = known.get(key) ?? { restsUntil: 0 }
    known.set(key, state)
    const began = performance.now()
    clearTimeout(state.timer)
    if (began < state.restsUntil) {
      if (state.stamp !== visit.stamp) state.timer = setTimeout(redraw, state.restsUntil - began + 1)
    } else if (!state.asking) {
      Object.assign(state, { stamp: visit.stamp, late: false })
      state.asking = ask(key).then(answer => ({ answer, error: undefined }), error => ({ error })).then(outcome => {
        const now = performance.now()
        Object.assign(state, outcome, { asking: undefined, restsUntil: now + 4 * (now - began) })
        if (state.late) redraw()
      })
      await Promise.race([state.asking, new Promise(resolve => setTimeout(resolve, patience))])
      state.late = true
    }
    if (state.error && !(state.error instanceof Gone)) throw state.error
    return state.answer
  }
}
