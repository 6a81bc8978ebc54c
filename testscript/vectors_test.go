package testscript

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["vectors"] = startVectors }

// vectorServer is an embedding provider under /emb and a vector store under /store. The store is
// careless on purpose: it ignores a query's filter, and so answers with every spore's records.
type vectorServer struct {
	mu      sync.Mutex
	dir     string
	log     *os.File
	records map[string][]float64
}

// startVectors serves at $VECTORS_URL, and logs requests in vectors.log. While there is a file
// emb.status or store.status, that side answers with the status in it.
func startVectors(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, negated || len(args) != 0, "vectors")
	log, err := os.Create(ts.MkAbs("vectors.log"))
	ts.Check(err)
	server := httptest.NewServer(&vectorServer{dir: ts.MkAbs("."), log: log, records: map[string][]float64{}})
	ts.Defer(server.Close)
	ts.Setenv("VECTORS_URL", server.URL)
}

// meaning has one dimension for each of a few topics, and one for anything else.
func meaning(text string) []float64 {
	for i, topic := range [][]string{{"car", "vehicle"}, {"dog", "puppy"}} {
		if slices.ContainsFunc(topic, func(word string) bool { return strings.Contains(text, word) }) {
			return []float64{float64(1 - i), float64(i), 0}
		}
	}
	return []float64{0, 0, 1}
}

func (s *vectorServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var body json.RawMessage
	_ = json.NewDecoder(r.Body).Decode(&body)
	fmt.Fprintln(s.log, r.Method, r.URL.Path, r.Header.Get("Authorization"), "key="+r.Header.Get("Idempotency-Key"), string(body))
	if text, err := os.ReadFile(path.Join(s.dir, strings.Split(r.URL.Path, "/")[1]+".status")); err == nil {
		status, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		http.Error(w, "out of order for "+r.Header.Get("Authorization"), status)
		return
	}
	var asked struct {
		Input, IDs []string
		Vector     []float64
		Records    []struct {
			ID     string
			Vector []float64
		}
	}
	_ = json.Unmarshal(body, &asked)
	if slices.ContainsFunc(asked.Input, func(text string) bool { return strings.Contains(text, "<|endoftext|>") }) {
		http.Error(w, "special token", http.StatusBadRequest)
		return
	}
	type object = map[string]any
	var data, records, matches []object
	for i, text := range slices.Backward(asked.Input) {
		data = append(data, object{"index": i, "embedding": meaning(text)})
	}
	for _, record := range asked.Records {
		s.records[record.ID] = record.Vector
	}
	for id, vector := range s.records {
		if slices.Contains(asked.IDs, id) {
			records = append(records, object{"id": id})
		}
		distance := 1.0
		if slices.Equal(vector, asked.Vector) {
			distance = 0
		}
		matches = append(matches, object{"id": id, "distance": distance})
	}
	_ = json.NewEncoder(w).Encode(object{"data": data, "usage": object{"prompt_tokens": 100 * len(data)}, "records": records, "matches": matches})
}
