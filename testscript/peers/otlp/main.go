// Otlp is the OpenTelemetry Collector's own receiver, with nothing behind it. It listens on two ports of loopback, writes
// their URLs to the files grpc.url and http.url, and adds each span that it accepts to spans.log, as a line of JSON.
//
// It is a module of its own, outside go.work, so that the Collector shifts none of spore's dependencies.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	nometrics "go.opentelemetry.io/otel/metric/noop"
	notraces "go.opentelemetry.io/otel/trace/noop"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	spans := must(os.Create("spans.log"))
	sink := must(consumer.NewTraces(func(_ context.Context, traces ptrace.Traces) error {
		_, err := spans.WriteString(lines(traces))
		return err
	}))

	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig().(*otlpreceiver.Config)
	config.Protocols.GRPC.GetOrInsertDefault().NetAddr.Endpoint = "127.0.0.1:0"
	config.Protocols.HTTP.GetOrInsertDefault().ServerConfig.NetAddr.Endpoint = "127.0.0.1:0"
	core, logged := observer.New(zap.InfoLevel)
	settings := receiver.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: component.TelemetrySettings{
		Logger: zap.New(core), TracerProvider: notraces.NewTracerProvider(), MeterProvider: nometrics.NewMeterProvider(),
	}}
	check(must(factory.CreateTraces(ctx, settings, config, sink)).Start(ctx, host{}))

	// Only its log tells which ports it got.
	for _, protocol := range []string{"GRPC", "HTTP"} {
		started := logged.FilterMessage("Starting " + protocol + " server").All()[0]
		check(os.WriteFile(strings.ToLower(protocol)+".url", fmt.Appendf(nil, "http://%s\n", started.ContextMap()["endpoint"]), 0o644))
	}
	<-ctx.Done()
}

type host struct{}

func (host) GetExtensions() map[component.ID]component.Component { return nil }

func lines(traces ptrace.Traces) string {
	var text strings.Builder
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				var events []string
				for _, event := range span.Events().All() {
					events = append(events, event.Name())
				}
				check(json.NewEncoder(&text).Encode(map[string]any{
					"name": span.Name(), "kind": span.Kind().String(), "status": span.Status().Code().String(), "cause": span.Status().Message(),
					"trace": span.TraceID().String(), "id": span.SpanID().String(), "parent": span.ParentSpanID().String(),
					"start": span.StartTimestamp().AsTime().UnixMilli(), "end": span.EndTimestamp().AsTime().UnixMilli(),
					"attributes": span.Attributes().AsRaw(), "resource": resource.Resource().Attributes().AsRaw(), "events": events,
				}))
			}
		}
	}
	return text.String()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
