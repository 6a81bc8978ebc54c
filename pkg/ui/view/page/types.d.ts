// What the server sends, as far as the page reads it.

interface Tokens { input: number; output: number; thinking: number; cacheRead: number; cacheWrite: number; cacheWrite1h?: number }

interface Turn {
  turnNo: number; startedAt: string; endedAt?: string; stopReason?: string; output: string; asked?: string
  error?: string; detail?: string; because?: string; model?: string; confinement: string; origin: string; source?: string
  rounds: number; treeUsd: number; settled: boolean; usage: Tokens
}

interface Status {
  name: string; state: string; model?: string; description?: string; turns: number; waiting: number
  last?: Turn; problem?: { message: string }
}

interface Spend { key: string; turns: number; calls: number; costMicros: number; estimatedMicros: number; unpricedMicros: number; unpricedCalls: number }

interface Report { tz: string; total: Spend; by: { day: Spend[]; spore: Spend[] }; unreadable?: Record<string, unknown> }

interface Step {
  id: string; kind: 'message' | 'model' | 'tool' | 'cell' | 'connection' | 'change' | 'notice'
  start: string; end?: string; open?: boolean; name: string; title?: string; outcome?: string; failed?: boolean; detail?: string
  callNo?: number; args?: string; text?: string; thinking?: string
  usage?: Tokens & { cost: number; estimated?: boolean; unpriced?: boolean }; entries?: number[]; steps?: Step[]
}

interface Timeline {
  turn: Turn; steps: Step[]; earlier?: { seq: number; entryNo: number }; pruned: boolean; diedAt?: string; latest: boolean
  changes: { dir: string; path: string; kind: string; doubt?: string; summary?: string; runsUnasked?: boolean }[]; moreChanges: number
}

interface Hit { spore: string; turnNo: number; entryNo: number; at: string; role: string; excerpt: [string, string, string] }

interface Answers {
  spores: Status[]; spend: Report; turns: Turn[]; timeline: Timeline; diff: string; wait: number
  search: { hits: Hit[]; more: boolean; unreadable: string[] }
}

/** Where the page is, which is the fragment of its address. */
type Place = Record<string, string | number | undefined>

type Child = Node | string | number | false | null | undefined

/** What a view puts in the main pane, and in the list beside it. */
interface View { main: HTMLElement[]; side?: HTMLElement[] }
