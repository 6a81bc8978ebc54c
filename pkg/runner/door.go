package runner

import (
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/sibling"
	"github.com/spore/spore/pkg/protocol/door"
	"github.com/spore/spore/pkg/protocol/rpc"
)

// withDoor lets the run's commands reach the runner, each as the call that started it.
func withDoor(r *run) error {
	r.onReady = append(r.onReady, func() error {
		r.env = append(r.env, door.PathVariable+"="+filepath.Join(r.box.Dir, "door"))
		go door.Serve(r.box.Door, func(token string) (rpc.Table, <-chan struct{}) {
			holder := r.calls.holder(token)
			if holder == nil {
				return nil, nil
			}
			table := rpc.Table{}
			for _, offer := range r.atDoor {
				offer(holder, table)
			}
			return table, holder.ctx.Done()
		})
		return nil
	})
	return nil
}

// lend puts one of spore's binaries in the sandbox under a name, with its path in $SPORE_<NAME>.
func (r *run) lend(name, binary string) (err error) {
	r.policy.Programs[name], err = sibling.Path(binary)
	r.onReady = append(r.onReady, func() error {
		r.env = append(r.env, "SPORE_"+strings.ToUpper(name)+"="+filepath.Join(r.box.Dir, name))
		return nil
	})
	return err
}
