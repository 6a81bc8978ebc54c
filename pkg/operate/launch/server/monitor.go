package server

import (
	"context"

	"github.com/spore/spore/pkg/operate/health"
	"github.com/spore/spore/pkg/operate/metrics"
)

func (l *launcher) healthy(context.Context, string) (bool, error) {
	host, err := l.open()
	if err != nil {
		return false, err
	}
	report, err := health.Check(host.Config, health.Plans)
	return report.OK, err
}

// findings runs the health check without planning turns, because the page asks again after every change.
func (l *launcher) findings(context.Context, string) ([]health.Finding, error) {
	host, err := l.open()
	if err != nil {
		return nil, err
	}
	report, err := health.Check(host.Config, health.Settings)
	return report.Findings, err
}

func (l *launcher) metrics(context.Context, string) (string, error) {
	host, err := l.open()
	if err != nil {
		return "", err
	}
	return metrics.Gather(host.Config)
}
