package event

import "fmt"

// Port says that a server in the sandbox has begun to listen on one of the ports that the definition lists.
type Port struct {
	Port uint16 `json:"port"`
	// Until is "turn" or "job". The server stops when that turn or job ends.
	Until string `json:"until,omitempty"`
	// Error, if set, says why the user cannot connect to the server.
	Error string `json:"error,omitempty"`
}

// EventName implements Payload.
func (Port) EventName() string { return "port" }

// String returns the message that the person and the model are shown.
func (p Port) String() string {
	if p.Error != "" {
		return fmt.Sprintf("the server on port %d cannot be opened from outside the sandbox: %s", p.Port, p.Error)
	}
	return fmt.Sprintf("the server is open at http://localhost:%d outside the sandbox, until this %s ends", p.Port, p.Until)
}
