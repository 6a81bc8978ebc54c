package broker

import (
	"context"

	"github.com/spore/spore/pkg/protocol"
)

// scrub takes out of a guest's request the secrets that the runner knows by now. No runner sees its tools' results first.
func (g *gateway) scrub(ctx context.Context, request string) (string, error) {
	var fresh []string
	if err := g.conn.Call(ctx, protocol.GuestSecrets, g.secrets.Len(), &fresh); err != nil {
		return "", err
	}
	g.secrets.Add(fresh...)
	return g.secrets.JSON(request), nil
}
