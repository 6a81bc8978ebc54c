package broker

import (
	"context"

	"github.com/spore/spore/pkg/protocol"
)

// scrub masks, in a third-party agent's request, the secrets that the runner knows by now. The runner cannot do that itself, since
// such an agent's tool results do not pass through it.
func (g *gateway) scrub(ctx context.Context, request string) (string, error) {
	var fresh []string
	if err := g.conn.Call(ctx, protocol.GuestSecrets, g.secrets.Len(), &fresh); err != nil {
		return "", err
	}
	g.secrets.Add(fresh...)
	return g.secrets.JSON(request), nil
}
