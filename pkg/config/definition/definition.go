// Package definition reads spore.cmk and precursor files: frontmatter, then the agent's identity.
package definition

import (
	"time"

	"github.com/spore/spore/pkg/base/money"
	"github.com/spore/spore/pkg/protocol/price"
)

// Bound is a limit: past Soft the agent is told to wrap up, and at Hard it is stopped.
type Bound[T ~int | ~int64] struct {
	Soft T `json:"soft"`
	Hard T `json:"hard"`
}

// Limits are the limits of one turn, or of one sub-agent.
type Limits struct {
	Rounds Bound[int]           `json:"rounds"`
	Cost   Bound[money.Micros]  `json:"cost"`
	Wall   Bound[time.Duration] `json:"wall"`
}

// Extend says how high `spore extend` may raise each hard limit. Zero means that it cannot be raised.
type Extend struct {
	Rounds int           `json:"rounds,omitempty"`
	Cost   money.Micros  `json:"cost,omitempty"`
	Wall   time.Duration `json:"wall,omitempty"`
}

// Images limits the images and PDFs that one turn or sub-agent may read.
type Images struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
}

// Definition is a spore or a precursor, with defaults filled in.
type Definition struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Body is the agent's identity, with LF line ends.
	Body string `json:"body"`
	// Text is the whole file, if the definition was read from one.
	Text string `json:"-"`

	Model    string   `json:"model,omitempty"`
	Models   []string `json:"models,omitempty"`
	Fallback []string `json:"fallback,omitempty"`
	Tools    []string `json:"tools"`
	// Effort and Temperature, unless set, are left to the provider.
	Effort      price.Effort `json:"effort,omitempty"`
	Temperature *float64     `json:"temperature,omitempty"`
	// CellModels maps the aliases that a precursor may name to models.
	CellModels map[string]string `json:"cellModels,omitempty"`
	// Schema is the path of a JSON Schema for the answer, as written.
	Schema string `json:"schema,omitempty"`
	// OnWrap is set only in a precursor.
	OnWrap OnWrap `json:"onWrap,omitempty"`

	Limits    Limits `json:"limits"`
	Extend    Extend `json:"extend"`
	Images    Images `json:"images"`
	Processes int    `json:"processes"`
	RAM       int64  `json:"ram"`
	// smallHost says that RAM is the default, lowered to fit this machine.
	smallHost bool
	// SpendPerDay limits what the spore may spend in a day, in all its conversations. Zero is no limit.
	SpendPerDay money.Micros `json:"spendPerDay,omitempty"`
	// History limits the context, in tokens.
	History int64 `json:"history"`
	// Retain is how many turns keep their output and attachments. Zero means all.
	Retain int `json:"retain,omitempty"`
	// Conversations is how many automatic conversations, which schedules and webhooks start, are kept. Zero means the default.
	Conversations int `json:"conversations,omitempty"`

	// Env names the plain variables that are passed in.
	Env []string `json:"env,omitempty"`
	// MCP names servers of the machine's mcp.json.
	MCP []string `json:"mcp,omitempty"`
	// Actions names the actions that the agent may propose.
	Actions []string `json:"actions,omitempty"`
	// Mode applies to a turn unless a person chooses another. Any other sender can only make it stricter.
	Mode string `json:"mode,omitempty"`
	// ReadsProject makes `spore here` lend its directory under reads, in place of writes.
	ReadsProject bool `json:"readsProject,omitempty"`
	// Plugins names the plugins that the spore uses. The machine must allow them.
	Plugins []string `json:"plugins,omitempty"`

	Schedules Schedules `json:"schedules,omitzero"`
	Jobs      Jobs      `json:"jobs,omitzero"`
	Memory    Memory    `json:"memory,omitzero"`
	// Enzymes are set only in a precursor.
	Enzymes []Enzyme `json:"enzymes,omitempty"`

	// Agent names a third-party agent that runs in place of the built-in loop, and Environment a toolchain.
	Agent       string `json:"agent,omitempty"`
	Environment string `json:"environment,omitempty"`
	// OwnLoop is `agent: spore`, which no project's default overrides.
	OwnLoop bool `json:"-"`
	// Spens is the path of a file to use instead of the project's .spens.config.json, or SpensOff.
	Spens string `json:"spens,omitempty"`

	Reach
	Grants
}
