package testscript

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
)

// The condition [otlp] holds once `make otlp-receiver` has built the Collector's own receiver, $SPORE_TEST_PEERS/otlp.
func init() {
	commands["collector"] = startCollector
	conditions["otlp"] = func() bool {
		_, err := exec.LookPath(os.Getenv(peersVariable) + "/otlp")
		return err == nil
	}
}

// collector decodes with OTLP's own types, and logs each span as a line of JSON.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	log *json.Encoder
}

// startCollector receives OTLP over both HTTP and gRPC at $NAME_URL, and logs to NAME.log.
// While the file NAME.stuck exists, it takes requests and answers none.
func startCollector(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) != 1, "collector NAME")
	log, err := os.Create(ts.MkAbs(args[0] + ".log"))
	ts.Check(err)
	stuck, c, rpc := ts.MkAbs(args[0]+".stuck"), &collector{log: json.NewEncoder(log)}, grpc.NewServer()
	otlp.RegisterTraceServiceServer(rpc, c)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 {
			rpc.ServeHTTP(w, r)
			return
		}
		var request otlp.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		if _, err := os.Stat(stuck); err == nil {
			<-r.Context().Done()
		} else if r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
			w.WriteHeader(http.StatusBadRequest)
		} else {
			_, _ = c.Export(metadata.NewIncomingContext(r.Context(), metadata.Pairs("authorization", r.Header.Get("Authorization"))), &request)
		}
	}))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	ts.Defer(server.Close)
	ts.Setenv(strings.ToUpper(args[0])+"_URL", server.URL)
}

func (c *collector) Export(ctx context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			byID := map[string]*spans.Span{}
			for _, span := range scope.Spans {
				byID[string(span.SpanId)] = span
			}
			for _, span := range scope.Spans {
				line := map[string]any{
					"name": span.Name, "kind": span.Kind.String(), "status": span.Status.GetCode().String(), "cause": span.Status.GetMessage(),
					"trace": hex.EncodeToString(span.TraceId), "parent": hex.EncodeToString(span.ParentSpanId),
					"authorization": strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ""),
				}
				if parent := byID[string(span.ParentSpanId)]; parent != nil {
					line["parent"] = parent.Name
					line["inside"] = parent.StartTimeUnixNano <= span.StartTimeUnixNano && span.StartTimeUnixNano <= span.EndTimeUnixNano && span.EndTimeUnixNano <= parent.EndTimeUnixNano
				}
				for _, attribute := range append(span.Attributes, resource.Resource.Attributes...) {
					key := strings.ReplaceAll(attribute.Key, ".", "_")
					if line[key] = attribute.Value.GetStringValue(); line[key] == "" {
						line[key] = float64(attribute.Value.GetIntValue()) + attribute.Value.GetDoubleValue()
					}
				}
				_ = c.log.Encode(line)
			}
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}
