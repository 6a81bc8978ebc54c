package protocol

import (
	"time"

	"github.com/spore/spore/pkg/protocol/netrule"
)

// ScheduleTerms are what a spore's definition allows its schedules.
type ScheduleTerms struct {
	// Count and Interval come from the definition's schedules field. Count is zero if there is no such field.
	Count    int           `json:"count"`
	Interval time.Duration `json:"interval"`
	// Network and Commands are what the agent may do. A schedule that the agent writes may do no more.
	Network  netrule.Policy `json:"network"`
	Commands bool           `json:"commands"`
	// Addresses are the names of the addresses that the agent may use.
	Addresses []string `json:"addresses,omitempty"`
	// AnyAddress turns off the check of addresses. It is for a confined process, which cannot read which ones are allowed.
	AnyAddress bool `json:"-"`
}
