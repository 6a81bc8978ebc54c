package sandbox

import "testing"

func TestSocketsAreSupervisedWhereOneIsThereToRecord(t *testing.T) {
	for _, present := range []bool{false, true} {
		p := Plan{Mode: Contained, Landlock: ABIUnixSockets}
		p.planSockets(Policy{Grants: []Grant{{Path: "/home/me/app"}}, Sockets: Sockets{Present: present}})
		if p.Sockets.Supervised != present || p.Sockets.Exposed {
			t.Errorf("with a socket present: %v, got %+v", present, p.Sockets)
		}
	}
}
