// Package trace exports an ended turn from the record as one OpenTelemetry trace, under the GenAI conventions.
// The SDK reads the OTEL_* variables.
package trace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	oteltrace "go.opentelemetry.io/otel/trace"

	"github.com/spore/spore/pkg/base/version"
	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/record/workspace"
	"github.com/spore/spore/pkg/ui/timeline"
)

// Turn is all that a trace is made from.
type Turn struct {
	Spore string
	Row   record.Turn
	Steps []*timeline.Step
}

// Read finds an ended turn by its number, its id or "last".
func Read(ws workspace.Workspace, which string) (Turn, error) {
	rec, err := record.Open(ws)
	if err != nil {
		return Turn{}, err
	}
	defer rec.Close()
	turn := Turn{Spore: ws.Name}
	err = rec.Read(func(tx record.Tx) {
		if turn.Row = tx.FindTurn(which); turn.Row.StopReason == "" {
			tx.Fail(fault.New(fault.NotFound, "%s has no ended turn %.80q", ws.Name, which).Hint("spore log %s lists its turns", ws.Name))
			return
		}
		page := timeline.Whole(tx, turn.Row)
		turn.Steps, turn.Row.EndedAt = page.Steps, cmp.Or(page.DiedAt, turn.Row.EndedAt)
	})
	return turn, err
}

// Exporter sends one turn.
type Exporter struct {
	to       sdk.SpanExporter
	resource *resource.Resource
}

// NewExporter reads the variables, and any certificates that they name. It connects to nothing yet.
func NewExporter(ctx context.Context) (*Exporter, error) {
	if err := checkEndpoint(); err != nil {
		return nil, err
	}
	otel.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	var e Exporter
	var err error
	switch protocol := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL")); protocol {
	case "", "http/protobuf", "http/json":
		e.to, err = otlptracehttp.New(ctx)
	case "grpc":
		e.to, err = otlptracegrpc.New(ctx)
	default:
		return nil, fault.New(fault.Usage, "%.40q is not an OTLP protocol", protocol).Hint("set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, http/json or grpc")
	}
	if err != nil {
		return nil, fault.From(err, fault.Usage)
	}
	e.resource, err = resource.New(ctx, resource.WithAttributes(semconv.ServiceName("spore"), semconv.ServiceVersion(version.String())),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fault.New(fault.Usage, "%w", err).Hint("write OTEL_RESOURCE_ATTRIBUTES as key=value,key=value")
	}
	return &e, nil
}

// checkEndpoint refuses an endpoint that is not a URL. The SDK would ignore it, and send the turn to its default address.
func checkEndpoint() error {
	name := "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
	if strings.TrimSpace(os.Getenv(name)) == "" {
		name = "OTEL_EXPORTER_OTLP_ENDPOINT"
	}
	usable := func(endpoint string) bool {
		parsed, err := url.Parse(endpoint)
		return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != ""
	}
	endpoint, example := strings.TrimSpace(os.Getenv(name)), "localhost:4318"
	if usable(endpoint) {
		return nil
	}
	if usable("http://"+endpoint) && !strings.Contains(endpoint, "://") && !strings.ContainsAny(endpoint, "@?") { // a login or a query may contain a key
		example = endpoint
	}
	return fault.New(fault.Usage, "%s is not an http or https URL", name).Hint("write it as http://%.200s, or with https:// for TLS", example)
}

// Export returns the trace's id once the collector has it, or "" if the sampler left it out.
func (e *Exporter) Export(ctx context.Context, turn Turn) (traceID string, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	otel.SetErrorHandler(otel.ErrorHandlerFunc(fail))
	content := wantsContent()
	batches := []sdk.BatchSpanProcessorOption{sdk.WithBlocking()}
	if content {
		batches = append(batches, sdk.WithMaxExportBatchSize(32))
	}
	provider := sdk.NewTracerProvider(sdk.WithResource(e.resource), sdk.WithIDGenerator(ids(turn.Row.TurnID)), sdk.WithBatcher(e.to, batches...))
	tracer := provider.Tracer("spore", oteltrace.WithSchemaURL(semconv.SchemaURL))
	parent := propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": strings.TrimSpace(turn.Row.Traceparent)})
	root := writer{tracer, turn, content}.turn(parent)
	if err := cmp.Or(provider.Shutdown(ctx), ctx.Err()); err != nil {
		return "", fault.New(fault.TraceNotExported, "turn %d of %s is not traced: %w", turn.Row.TurnNo, turn.Spore, cmp.Or(context.Cause(ctx), err)).
			Hint("once the collector is back, run spore trace %s %d", turn.Spore, turn.Row.TurnNo)
	}
	if !root.IsSampled() {
		return "", nil
	}
	return root.TraceID().String(), nil
}

func wantsContent() bool {
	switch strings.ToLower(os.Getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")) {
	case "true", "span_only", "span_and_event":
		return true
	}
	return false
}

// ids derives trace and span ids from a turn's id, so that sending it again makes no second trace.
type ids string

type stepKey struct{}

func withStep(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, stepKey{}, id)
}

func (turnID ids) NewIDs(ctx context.Context) (oteltrace.TraceID, oteltrace.SpanID) {
	sum := sha256.Sum256([]byte(turnID))
	return oteltrace.TraceID(sum[:]), turnID.NewSpanID(ctx, oteltrace.TraceID{})
}

func (turnID ids) NewSpanID(ctx context.Context, _ oteltrace.TraceID) oteltrace.SpanID {
	step, _ := ctx.Value(stepKey{}).(string)
	sum := sha256.Sum256([]byte(string(turnID) + "/" + step))
	return oteltrace.SpanID(sum[:])
}
