// What the server sends, as far as the page reads it.

interface Tokens { input: number; output: number; thinking: number; cacheRead: number; cacheWrite: number; cacheWrite1h?: number }

interface Turn {
  turnNo: number; startedAt: string; endedAt?: string; stopReason?: string; output: string; asked?: string
  error?: string; detail?: string; because?: string; model?: string; confinement: string; origin: string; source?: string
  rounds: number; treeMicros: number; unpricedMicros?: number; settled: boolean; usage: Tokens; changes?: string
}

interface TurnList { turns: Turn[]; last: number; crashed: boolean }

interface Status {
  name: string; state: string; model?: string; description?: string; title?: string; turns: number; waiting: number
  last?: Turn; problem?: { message: string }; batch?: Batch
}

interface Need { spore?: string; level: string; type: string; message: string; hint?: string; commands?: string[]; stops?: boolean; at?: string }

/** Micro-dollars on the day that was picked, and on all days. */
interface Spent { day: number; all: number }

interface Spend { key: string; turns: number; pricedMicros: number; estimatedMicros: number; unpricedCalls: number; unmeteredCalls?: number }

interface Report {
  total: Spend; days: Spend[]; day: string; dearest: { spore: string; costMicros: number; turn?: Turn }[]
  rows: Record<string, Spent>; runs: number; unreadable: string[] | null
}

interface Tally { cells: number; running: number; failed: number; rounds: number; costMicros: number }

interface ChangedFile { dir: string; path: string; kind: string; type?: string; remark?: string; doubt?: string; folder?: boolean; takenBack?: boolean }

type MarkdownNode = string | { tag: string; number?: string; children?: MarkdownNode[] }

interface Step {
  id: string; kind: 'message' | 'model' | 'tool' | 'cell' | 'cells' | 'connection' | 'change' | 'notice'
  start: string; end?: string; open?: boolean; name: string; title?: string; outcome?: string; failed?: boolean; detail?: string
  callNo?: number; args?: string; text?: string; markdown?: MarkdownNode[]; thinking?: string; saved?: string[]; runId?: string
  usage?: Tokens & { cost: number; estimated?: boolean; unpriced?: boolean }; cellNo?: number; tally?: Tally; file?: ChangedFile
  sought?: string; steps?: Step[]; moreSteps?: number
}

interface Batch { batchNo: number; precursor: string; total?: number; answered: number; skipped: number; failed: number; costMicros: number; passed?: number; missed?: number }

interface Cause { stopReason: string; error?: string; items: number; itemNo: number; detail?: string }

interface Item {
  itemNo: number; id: string; stopReason: string; output: string; error?: string; detail?: string; costMicros: number; oneOff?: string; verdict?: string
  said?: { role: string; text: string }[]
}

interface Proposal { id: string; command: string; why: string; status: string; outcome: string; output?: string; waits: boolean; expiresAt: string }

interface Work {
  spore: string; workNo: number; title: string; state: string; nextAt?: string; detail?: string
  attempts?: { turnNo: number; stopReason: string; error?: string }[]
}

interface Timeline {
  turn: Turn; pages: Step[][]; from: number; pageCount: number; pruned: boolean; died: boolean
  proposals?: Proposal[]; work?: Work; batch?: Batch; causes?: Cause[]; files: ChangedFile[]; moreFiles: number; dirs: string[]
}

interface Hit { spore: string; turnNo: number; entryNo?: number; itemNo?: number; saved?: string; at: string; role: string; excerpt: [string, string, string] }

interface SomeOf<Row> { rows: Row[]; more: boolean }

interface Answers {
  spores: Status[]; spend: Report; needs: Need[]; turns: TurnList; timeline: Timeline; cell: Step[]; cells: SomeOf<Step>
  output: { text: string; path: string }; diff: string; items: SomeOf<Item>; item: Item; wait: number
  search: { hits: Hit[]; more: boolean; unreadable: string[] }
}

// The rest is the page's own.

/** Where the page is, which is the fragment of its address. */
type Place = Record<string, string | number | undefined>

type Child = Node | string | number | false | null | undefined

/** What a view puts in the main pane, and in the list beside it. A part that changes in place is a function, which is called after the reader's scroll position is saved. */
interface View { main: (HTMLElement | (() => HTMLElement))[]; side?: HTMLElement[]; running?: boolean }

/** What all steps of a turn share. began is when the turn began, and dirs is empty unless it changed several directories. */
interface Scene { spore: string; turn: number; sought: Place; began: number; live: boolean; priced: boolean; dirs: string[]; undone: boolean }

/** A row of the overview. An inner one is a part of the row above it. */
interface Row { name: string; to?: Place; inner?: boolean; state?: string; news: string; model?: string; turns?: number; spent?: Spent; at?: string }

interface OpenPages { turn: number; from: number; to?: number }

/** stamp says which state of the records is being drawn. */
interface Visit { stamp?: number; unfolded: Map<string, boolean>; pages?: OpenPages; left?: { scroll: number; focus?: string } }
