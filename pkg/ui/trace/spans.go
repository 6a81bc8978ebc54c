package trace

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	oteltrace "go.opentelemetry.io/otel/trace"

	"github.com/spore/spore/pkg/base/plain"
	"github.com/spore/spore/pkg/config/preset"
	"github.com/spore/spore/pkg/protocol/message"
	"github.com/spore/spore/pkg/record"
	"github.com/spore/spore/pkg/ui/timeline"
)

// maxContent keeps a batch of spans within what collectors take by default.
const maxContent = 16_000

// writer turns steps into spans.
type writer struct {
	tracer oteltrace.Tracer
	Turn
	content bool
}

func (w writer) turn(ctx context.Context) oteltrace.SpanContext {
	t := w.Row
	root := &timeline.Step{
		ID: "turn", Name: w.Spore, Start: t.StartedAt, End: t.EndedAt, Steps: w.Steps,
		Outcome: string(t.StopReason), Detail: t.Detail,
	}
	return w.span(ctx, root, "invoke_agent "+w.Spore, oteltrace.SpanKindInternal, timeline.Failure(t.Ending),
		append(w.agent(root, t.Output), model(t.Model)...),
		attribute.Int64("spore.turn.number", t.TurnNo), attribute.String("spore.turn.id", t.TurnID),
		attribute.String("spore.origin", string(t.Origin)), attribute.String("spore.confinement", t.Confinement),
		attribute.Float64("spore.tree_cost_usd", t.TreeUSD))
}

func (w writer) step(ctx context.Context, s *timeline.Step) {
	failure := ""
	if s.Failed {
		failure = cmp.Or(s.Error, s.Outcome, "_OTHER")
	}
	switch {
	case s.Kind == timeline.Cell:
		w.span(ctx, s, "invoke_agent "+s.Name, oteltrace.SpanKindInternal, failure, w.agent(s, lastReply(s)))
	case s.Kind == timeline.Model && !s.End.IsZero():
		_, id, _ := strings.Cut(s.Name, "/")
		w.span(ctx, s, strings.TrimSpace("chat "+id), oteltrace.SpanKindClient, failure, w.request(s), model(s.Name)...)
	case s.Kind == timeline.Tool && !s.End.IsZero():
		w.span(ctx, s, "execute_tool "+plain.Line(s.Name, 64), oteltrace.SpanKindInternal, failure, w.tool(s))
	case s.Kind == timeline.Connection:
		w.event(ctx, s, "spore.connection", attribute.String("spore.target", s.Name), attribute.String("spore.outcome", s.Outcome))
	case s.Kind == timeline.Notice:
		w.event(ctx, s, "spore."+s.Name)
	}
}

func (w writer) span(ctx context.Context, s *timeline.Step, name string, kind oteltrace.SpanKind, failure string, attrs []attribute.KeyValue, more ...attribute.KeyValue) oteltrace.SpanContext {
	ctx, span := w.tracer.Start(withStep(ctx, s.ID), name, oteltrace.WithTimestamp(s.Start), oteltrace.WithSpanKind(kind),
		oteltrace.WithAttributes(attrs...), oteltrace.WithAttributes(more...), oteltrace.WithAttributes(semconv.GenAIConversationID(w.Spore)))
	if failure != "" {
		// The cause can quote a message, a command or a reply.
		description := ""
		if w.content {
			description = plain.Line(s.Detail, 500)
		}
		span.SetAttributes(semconv.ErrorTypeKey.String(failure))
		span.SetStatus(codes.Error, description)
	}
	for _, inner := range s.Steps {
		w.step(ctx, inner)
	}
	span.End(oteltrace.WithTimestamp(cmp.Or(s.End, w.Row.EndedAt)))
	return span.SpanContext()
}

func (w writer) event(ctx context.Context, s *timeline.Step, name string, attrs ...attribute.KeyValue) {
	if w.content {
		attrs = append(attrs, attribute.String("spore.text", s.Title))
	}
	oteltrace.SpanFromContext(ctx).AddEvent(name, oteltrace.WithTimestamp(s.Start), oteltrace.WithAttributes(attrs...))
}

// agent returns the attributes of a run. Its usage leaves out that of its sub-agents.
func (w writer) agent(run *timeline.Step, output string) []attribute.KeyValue {
	var used message.Usage
	var cost float64
	var heard []content
	for _, s := range run.Steps {
		if s.Usage != nil {
			used, cost = used.Plus(s.Usage.Usage), cost+s.Usage.Cost
		} else if s.Kind == timeline.Message && s.Name == string(record.MessageEntry) {
			heard = append(heard, content{Role: "user", Parts: text(s.Text)})
		}
	}
	attrs := append(usage(used, cost), semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(run.Name), attribute.String("spore.stop_reason", run.Outcome))
	if w.content && heard != nil {
		attrs = append(attrs, messages(semconv.GenAIInputMessagesKey, heard...))
	}
	if w.content && output != "" {
		attrs = append(attrs, messages(semconv.GenAIOutputMessagesKey, content{"assistant", text(output), "stop"}))
	}
	return attrs
}

func lastReply(run *timeline.Step) (reply string) {
	for _, s := range run.Steps {
		if s.Kind == timeline.Model {
			reply = s.Text
		}
	}
	return reply
}

func (w writer) request(s *timeline.Step) []attribute.KeyValue {
	attrs := []attribute.KeyValue{semconv.GenAIOperationNameChat, attribute.Int("spore.round", s.Round)}
	if s.Usage != nil {
		attrs = append(attrs, usage(s.Usage.Usage, s.Usage.Cost)...)
		attrs = append(attrs, attribute.Bool("spore.cost_estimated", s.Usage.Estimated || s.Usage.Unpriced))
	}
	if s.Entries == nil {
		return attrs
	}
	reply := content{"assistant", text(s.Text), "stop"}
	for _, call := range s.Calls {
		reply.Parts, reply.Finish = append(reply.Parts, part{Type: "tool_call", ID: call.ID, Name: call.Name, Arguments: plain.Head(call.Args, maxContent)}), "tool_call"
	}
	if attrs = append(attrs, semconv.GenAIResponseFinishReasons(reply.Finish)); w.content {
		attrs = append(attrs, messages(semconv.GenAIOutputMessagesKey, reply))
	}
	return attrs
}

func (w writer) tool(s *timeline.Step) []attribute.KeyValue {
	attrs := []attribute.KeyValue{
		semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(plain.Line(s.Name, 64)), semconv.GenAIToolCallID(s.CallID), semconv.GenAIToolType("function"),
	}
	if w.content {
		attrs = append(attrs, semconv.GenAIToolCallArgumentsKey.String(plain.Head(s.Args, maxContent)), semconv.GenAIToolCallResultKey.String(plain.Head(s.Text, maxContent)))
	}
	return attrs
}

// usage counts tokens as the conventions do: the input includes cached tokens, and the output includes reasoning.
func usage(u message.Usage, cost float64) []attribute.KeyValue {
	return []attribute.KeyValue{
		semconv.GenAIUsageInputTokensKey.Int64(u.Prompt()), semconv.GenAIUsageOutputTokensKey.Int64(u.Output + u.Thinking),
		semconv.GenAIUsageCacheReadInputTokensKey.Int64(u.CacheRead), semconv.GenAIUsageCacheCreationInputTokensKey.Int64(u.CacheWrite + u.CacheWrite1h),
		semconv.GenAIUsageReasoningOutputTokensKey.Int64(u.Thinking), attribute.Float64("spore.cost_usd", cost),
	}
}

func model(name string) []attribute.KeyValue {
	provider, id, found := strings.Cut(name, "/")
	if !found {
		return nil
	}
	return []attribute.KeyValue{semconv.GenAIProviderNameKey.String(cmp.Or(preset.Named(provider).OTel, provider)), semconv.GenAIRequestModel(id)}
}

// content and part follow the conventions' JSON schemas for contents.
type (
	content struct {
		Role   string `json:"role"`
		Parts  []part `json:"parts"`
		Finish string `json:"finish_reason,omitempty"`
	}
	part struct {
		Type      string `json:"type"`
		Content   string `json:"content,omitempty"`
		ID        string `json:"id,omitempty"`
		Name      string `json:"name,omitempty"`
		Arguments string `json:"arguments,omitempty"`
	}
)

func text(content string) []part {
	if content == "" {
		return []part{}
	}
	return []part{{Type: "text", Content: plain.Head(content, maxContent)}}
}

func messages(key attribute.Key, list ...content) attribute.KeyValue {
	encoded, _ := json.Marshal(list)
	return key.String(string(encoded))
}
