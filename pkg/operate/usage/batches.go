package usage

import (
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
)

// Batches maps a one-off's name to the batch whose item it ran. It looks only at the batches among spaces. It skips one that
// cannot be read, because Sum reports that.
func Batches(spaces []workspace.Workspace) map[string]string {
	batchOf := map[string]string{}
	for _, ws := range spaces {
		if !ws.IsBatch() {
			continue
		}
		if rec, err := record.Open(ws); err == nil {
			_ = rec.Read(func(tx record.Tx) {
				for _, oneOff := range tx.ItemOneOffs() {
					batchOf[oneOff] = ws.Name
				}
			})
			rec.Close()
		}
	}
	return batchOf
}
