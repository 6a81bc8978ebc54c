package event

import "github.com/spore/spore/pkg/fault"

// CellStart is the first event of a sub-agent.
type CellStart struct {
	CellNo    int64  `json:"cellNo"`
	Precursor string `json:"precursor"`
	Dir       string `json:"ws"`
	Model     string `json:"model"`
	// CallNo is the tool call that started the sub-agent.
	CallNo int `json:"callNo"`
}

// CellEnd is the last event of a sub-agent.
type CellEnd struct {
	CellNo     int64      `json:"cellNo"`
	Precursor  string     `json:"precursor"`
	Dir        string     `json:"ws"`
	StopReason StopReason `json:"stopReason"`
	// Kept is true if the sub-agent gave an answer and that answer was kept.
	Kept   bool       `json:"kept"`
	Error  fault.Type `json:"error,omitempty"`
	Detail string     `json:"detail,omitempty"`
	Rounds int        `json:"rounds"`
	Cost   float64    `json:"cost"`
}

// EventName implements Payload.
func (CellStart) EventName() string { return "cell_start" }

// EventName implements Payload.
func (CellEnd) EventName() string { return "cell_end" }
