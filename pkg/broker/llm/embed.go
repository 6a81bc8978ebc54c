package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/spore/spore/pkg/fault"
	"github.com/spore/spore/pkg/protocol"
)

const maxEmbeddingsBytes = 16 << 20

// Embed asks the route's /embeddings, in OpenAI's format, for a vector for each text. The Reply has only the fields that are
// needed to charge for the call.
func Embed(ctx context.Context, client *http.Client, route protocol.Route, texts []string) (vectors [][]float32, reply Reply, err error) {
	body, _ := json.Marshal(map[string]any{"model": route.ID, "input": texts})
	post, failure := NewContext(route, protocol.Prompt{}).post(ctx, "/embeddings", body, nil)
	if failure != nil {
		return nil, reply, failure.from(route.Model, route.Key)
	}
	post.Header.Set("Accept", "application/json")
	response, sent, err := send(*client, post)
	if err != nil {
		return nil, Reply{Accepted: sent}, unreachable(err).from(route.Model, route.Key)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return nil, reply, refusal(response, response.Body).from(route.Model, route.Key)
	}

	var decoded struct {
		Data []struct {
			Index     int
			Embedding []float32
		}
		Usage struct {
			Prompt int64 `json:"prompt_tokens"`
			Total  int64 `json:"total_tokens"`
		}
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxEmbeddingsBytes)).Decode(&decoded)
	reply.Accepted, reply.Usage.Input = true, max(0, cmp.Or(decoded.Usage.Prompt, decoded.Usage.Total))
	reply.UsageFinal = reply.Usage.Input > 0
	vectors = make([][]float32, len(texts))
	for _, item := range decoded.Data {
		if 0 <= item.Index && item.Index < len(vectors) {
			vectors[item.Index] = item.Embedding
		}
	}
	for _, vector := range vectors {
		if err != nil || len(vector) == 0 || len(vector) != len(vectors[0]) {
			return nil, reply, permanent(fault.ProviderError, "the reply does not hold a vector for each text").from(route.Model, route.Key)
		}
	}
	return vectors, reply, nil
}
