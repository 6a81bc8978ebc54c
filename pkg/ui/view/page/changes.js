import { get } from './api.js'
import { encode, fold, h, set } from './dom.js'
import { count, nextSteps, plural } from './format.js'

/** What a turn's changes are called, if they are undone or pending. @type {Record<string, string>} */
export const changeStates = { undone: 'undone', pending: 'pending' }

/**
 * A turn's net changes, under the directory that each lies in.
 * @param {Timeline} shown
 * @param {Scene} scene
 */
export function changesCard({ turn, files, moreFiles, dirs }, scene) {
  const which = `${scene.spore} --turn ${turn.turnNo}`
  const state = changeStates[turn.changes ?? '']
  /** @type {[string, string][]} */
  const next = turn.changes === 'pending' ? [['Keep', `spore accept ${scene.spore}`], ['Undo', `spore reject ${scene.spore}`]]
    : turn.changes === 'undone' ? [['Redo', `spore redo ${which}`]] : [['Undo', `spore undo ${which}`]]
  const unfolded = files.length <= 3 && turn.changes !== 'undone'
  return h('section.card.steps.files', h('h2', `${plural(files.length + moreFiles, 'file')} changed`, state && h('span.pill.warn', state)),
    ...dirs.flatMap(dir => {
      const inside = files.filter(file => file.dir === dir)
      return inside.length ? [h('p.dir', h('code', dir)), ...inside.map(file => drawFile(file, { ...scene, dirs: [] }, undefined, unfolded && !file.folder))] : []
    }),
    moreFiles > 0 && h('p.more.dim', `and ${count(moreFiles)} more`),
    nextSteps(['Read', `spore diff ${which}`], ...next))
}

/** The shortest end of a directory's path that none of the others has. @param {string} dir @param {string[]} dirs */
function distinct(dir, dirs) {
  const parts = dir.split('/')
  const ends = parts.map((_, i) => parts.slice(-1 - i).join('/'))
  return ends.find(end => dirs.every(other => other === dir || !other.endsWith('/' + end))) ?? dir
}

/**
 * @param {ChangedFile} file
 * @param {Scene} scene
 * @param {number | undefined} call The call that made the change, unless this is the turn's net change.
 * @param {boolean} open
 */
export function drawFile({ dir, path, kind, type, remark, doubt, folder, takenBack }, { spore, turn, dirs, undone }, call, open) {
  const query = { spore, turn, call, dir, path }
  const notes = [type, remark, doubt && 'may be your own edit', undone && !takenBack && !folder && !remark && 'left in place']
  const summary = h('summary.stop.line.file' + (takenBack ? '.taken-back' : ''), h('span.label', kind),
    h('span.what', h('code', dirs.length > 1 && h('span.dim', distinct(dir, dirs) + '/'), path),
      ...notes.map(note => note && h('span.warn', ` · ${note}`)), takenBack && h('span.dim', ' · undone')))
  return fold(encode(query), set(summary, { title: `${dir}/${path}` }), async () => [doubt && h('p.warn', doubt), drawDiff(await get('diff', query))], open)
}

/** @param {string} diff */
function drawDiff(diff) {
  const most = 20000
  const lines = diff.replace(/\n$/, '').split('\n')
  let inHunk = false
  const rows = lines.slice(0, most).map(line => {
    inHunk = line.startsWith('@@') || (inHunk && !line.startsWith('diff --git'))
    // The row already has the names, and most files have the plain mode.
    if (!inHunk && /^(diff --git|index |--- |\+\+\+ |\w+ file mode 100644)/.test(line)) return undefined
    return h('div.' + (!inHunk || /^[@\\]/.test(line) ? 'dim' : line[0] === '+' ? 'plus' : line[0] === '-' ? 'minus' : ''), line || ' ')
  })
  return h('pre.diff', ...rows, !rows.some(Boolean) && h('div.dim', 'an empty file'), lines.length > most && h('div.dim', '… spore diff shows the rest'))
}
