package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/fault"
)

const (
	maxErrorText = 600
	maxWait      = 366 * 24 * time.Hour
	// minSecret is the length of the shortest key that is masked. A dummy key such as "x" would mask letters all over a message.
	minSecret = 4
)

// Error is a failed attempt, and what may be done about it.
type Error struct {
	Fault *fault.Error
	// Retryable is true if calling again may work. TryOther is true if the provider is down or out of quota.
	Retryable, TryOther bool
	// RetryAfter is the wait that the provider asked for, if any.
	RetryAfter time.Duration
	// Header is the header of an HTTP error response.
	Header http.Header
	// Cap is set if the output limit is what the provider refused.
	Cap *CapRefusal
	// Param is the parameter that the provider refused, if the request can do without it.
	Param string
	// Unexplained marks a request that was refused as bad, for a reason that this package does not recognise.
	Unexplained bool
	// NotFound says that the model or the URL is wrong, whatever the request holds.
	NotFound bool

	rejected part
	// words are the provider's message and labels, in lower case.
	words string
}

// part is something in a history that a provider may reject, and that a conversation can go on without.
type part int

const (
	noPart part = iota
	mediaPart
	reasoningPart
)

func (e *Error) Error() string { return e.Fault.Error() }
func (e *Error) Unwrap() error { return e.Fault }

func permanent(kind fault.Type, text string) *Error {
	return &Error{Fault: &fault.Error{Type: kind, Message: text}}
}

func transient(kind fault.Type, text string) *Error {
	failure := permanent(kind, text)
	failure.Retryable, failure.TryOther = true, true
	return failure
}

// from makes the message fit to record. It becomes one short line that names its source and contains no key.
func (e *Error) from(source, key string) *Error {
	text := e.Fault.Message
	if len(key) >= minSecret {
		text = strings.ReplaceAll(text, key, "[key]")
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > maxErrorText {
		text = text[:maxErrorText] + "…"
	}
	e.Fault.Message = source + ": " + strings.ToValidUTF8(text, "")
	e.Fault.Next = cmp.Or(e.Fault.Next, nextStep(e.Fault.Type))
	return e
}

func nextStep(kind fault.Type) string {
	switch kind {
	case fault.AuthInvalid:
		return "check the provider's key"
	case fault.QuotaExhausted:
		return "add credit with the provider, wait for its limit to reset, or use another model"
	case fault.RateLimit, fault.ProviderUnavailable:
		return "try again later, or name a fallback model"
	case fault.NetError:
		return "check the network and the provider's URL"
	case fault.ContentBlocked:
		return "reword the request, or use another model"
	}
	return ""
}

// refusal classifies an answer whose status is not a success.
func refusal(response *http.Response, from io.Reader) *Error {
	body, _ := io.ReadAll(io.LimitReader(from, maxErrorBody)) // The status alone will do.
	status, header := response.StatusCode, response.Header
	if status/100 == 3 {
		failure := permanent(fault.ProviderError, fmt.Sprintf("HTTP %d: redirected to %s", status, header.Get("Location")))
		failure.Fault.Next = "spore never sends a key on to a redirect, so set the provider's URL to the right address"
		return failure
	}
	problem := gjson.Result{Type: gjson.String, Str: cmp.Or(string(body), http.StatusText(status))}
	if json.Valid(body) {
		problem = gjson.ParseBytes(body)
	}
	failure := classify(status, problem)
	if response.Proto == "" && status == http.StatusUnauthorized { // no server has answered: a transport had no credential to send
		failure.Fault.Next = problem.Get("hint").Str
		return failure
	}
	failure.Fault.Message = fmt.Sprintf("HTTP %d: %s", status, failure.Fault.Message)
	failure.Header, failure.RetryAfter = header, cmp.Or(retryAfter(header), failure.RetryAfter)
	if retry, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil && failure.Fault.Type != fault.QuotaExhausted {
		failure.Retryable = retry
	}
	if status == http.StatusNotFound {
		failure.Fault.Next = "check the model's name and the provider's URL"
		// OpenRouter also gives this status when no host of the model takes an image or a file.
		failure.NotFound = failure.Fault.Type == fault.ProviderError && !mentions(failure.words, "that support")
	}
	return failure
}

// classify reads an error in any provider's shape. Status is zero for one that came inside a stream.
func classify(status int, problem gjson.Result) *Error {
	if problem.IsArray() {
		problem = problem.Get("0")
	}
	if inner := problem.Get("error"); inner.IsObject() {
		problem = inner
	}
	text := cmp.Or(problem.Get("message").Str, problem.Get("Message").Str, problem.Get("error").Str, problem.Get("detail").Str, problem.String())
	if upstream := problem.Get("metadata.raw").Str; upstream != "" {
		text += ": " + upstream
	}
	labels := strings.ToLower(problem.Get("type").Str + " " + problem.Get("code").Str + " " + problem.Get("status").Str)
	if status == 0 {
		status = impliedStatus(problem, labels)
	}
	words := labels + " " + strings.ToLower(text)
	failure := byCause(status, words, text)
	failure.words = words + " " + strings.ToLower(problem.Get("param").Str)
	failure.Unexplained = failure.Fault.Type == fault.ProviderError && !failure.Retryable &&
		(status == http.StatusBadRequest || status == http.StatusUnprocessableEntity)
	if wait, err := time.ParseDuration(problem.Get("details.#(retryDelay).retryDelay").Str); err == nil {
		failure.RetryAfter = min(max(wait, 0), maxWait)
	}
	if failure.Fault.Type == fault.ProviderError || status == http.StatusInternalServerError {
		failure.rejected = rejectedPart(words)
	}
	if status == http.StatusRequestEntityTooLarge {
		failure.rejected = mediaPart
	}
	return failure
}

func impliedStatus(problem gjson.Result, labels string) int {
	for _, name := range []string{"status_code", "code", "status"} {
		if status := problem.Get(name).Int(); 400 <= status && status < 600 {
			return int(status)
		}
	}
	switch {
	case mentions(labels, "rate_limit", "too_many_requests", "resource_exhausted"):
		return http.StatusTooManyRequests
	case mentions(labels, "authentication", "permission", "invalid_api_key"):
		return http.StatusUnauthorized
	case mentions(labels, "invalid", "not_found", "too_large", "context", "policy", "content_filter", "image"):
		return http.StatusBadRequest
	}
	return http.StatusServiceUnavailable
}

func byCause(status int, words, text string) *Error {
	// A gateway may pass on Bedrock's "Too many tokens, please wait" under any status. If that were taken for a full context,
	// history would be dropped for nothing.
	limited := status == http.StatusTooManyRequests || mentions(words, "throttlingexception", "too many tokens, please wait", "too many tokens per")
	switch {
	case status == http.StatusPaymentRequired, mentions(words, "insufficient_quota", "billing_error", "billing_hard_limit",
		"credit balance", "insufficient balance", "usage limits", "usage_limit", "usage_not_included", "spending limit", "budget_exceeded"),
		// Google's permission errors mention a "quota project", and name projects that may be called anything. So they must not be
		// matched by these words.
		status == http.StatusForbidden && mentions(words, "limit exceeded", "credits", "quota", "balance", "budget") &&
			!mentions(words, "permission_denied", "is not authorized to perform"):
		failure := permanent(fault.QuotaExhausted, text)
		failure.TryOther = true
		return failure
	case limited:
		failure := transient(fault.RateLimit, text)
		if mentions(words, "request too large") { // the request exceeds a whole minute's tokens, so waiting cannot help
			failure.Retryable, failure.Fault.Next = false, "send less, or have the provider raise the account's limit"
		}
		return failure
	case status == http.StatusRequestEntityTooLarge, mentions(words, "context_length", "context length", "context window",
		"context size", "context limit", "prompt is too long", "prompt too long", "input is too long", "maximum prompt length",
		"exceeds the maximum number of tokens", "reduce the length of the messages", "exceeded model token limit",
		"`inputs` tokens +", "exceeds max length", "maximum model length", "too many tokens", "range of input length"):
		return permanent(fault.ContextOverflow, text)
	case status < 500 && mentions(words, "content_filter", "content_policy", "content filter", "content management policy",
		"usage policy", "flagged", "content exists risk", "cyber_policy", "data_inspection_failed", "considered high risk"):
		return permanent(fault.ContentBlocked, text)
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		status < 500 && mentions(words, "api key not valid", "incorrect api key", "valid api key"):
		return permanent(fault.AuthInvalid, text)
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return transient(fault.ProviderUnavailable, text)
	}
	failure := permanent(fault.ProviderError, text)
	// Groq reports a model's malformed call as our bad request; a second attempt usually works.
	failure.Retryable = mentions(words, "tool_use_failed", "output_parse_failed")
	return failure
}

func rejectedPart(words string) part {
	switch {
	case mentions(words, "signature", "different conversation", "encrypted_content", "encrypted content", "reasoning", "thinking"):
		return reasoningPart
	case mentions(words, "image", "pdf", "document.", "input_file", "file_data", "multimodal", "vision ", "content must be a string", "content part type"):
		return mediaPart
	}
	return noPart
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func retryAfter(header http.Header) time.Duration {
	count := func(name string, unit time.Duration) time.Duration {
		if n, err := strconv.ParseFloat(header.Get(name), 64); err == nil && n > 0 {
			return time.Duration(min(n*float64(unit), float64(maxWait)))
		}
		return 0
	}
	var untilDate time.Duration
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		untilDate = min(max(time.Until(date), 0), maxWait)
	}
	return cmp.Or(count("Retry-After-Ms", time.Millisecond), count("Retry-After", time.Second), untilDate)
}
