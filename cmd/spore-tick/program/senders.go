package program

import (
	"github.com/spore/spore/pkg/operate/deliver"
	"github.com/spore/spore/pkg/operate/deliver/services"
	"github.com/spore/spore/pkg/ui/telegram"
)

func senders() deliver.Senders {
	return deliver.Senders{
		"http":          services.ToURL,
		"https":         services.ToURL,
		deliver.Named:   services.ToName,
		telegram.Scheme: telegram.Deliver,
	}
}
