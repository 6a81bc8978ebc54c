package eval

import (
	"math"

	"github.com/spore/spore/pkg/base/money"
)

// Score is the summary for one candidate. Rounds, tokens and cost are totals, and include earlier runs whose verdicts were
// reused.
type Score struct {
	Candidate string `json:"candidate"`
	Passed    int    `json:"passed"`
	Failed    int    `json:"failed"`
	Ungraded  int    `json:"ungraded"`
	Earlier   int    `json:"earlier"`
	// Rate is the mean over the rows of each one's share of passes. Low and High bound it with 95% confidence.
	Rate float64 `json:"rate"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`

	Rounds       int          `json:"rounds"`
	InputTokens  int64        `json:"inputTokens"`
	OutputTokens int64        `json:"outputTokens"`
	Cost         money.Micros `json:"costMicros"`
	// Versus is nil for the first candidate.
	Versus *Versus `json:"versus,omitempty"`
}

// Versus compares a candidate with the first, on the rows that both have a verdict for.
type Versus struct {
	Better int `json:"better"`
	Worse  int `json:"worse"`
	// P is the chance that two equally good candidates would split at least this unevenly. It is the exact two-sided sign
	// test.
	P float64 `json:"p"`
}

// Scores returns a Score for each candidate. The tries at one row are not independent, so the sample size is the number of
// rows.
func Scores(results [][]Result) (scores []Score) {
	var first map[string]float64
	for i, own := range results {
		s := Score{Candidate: own[0].Candidate}
		rates, tries := map[string]float64{}, map[string]float64{}
		for _, r := range own {
			s.Rounds, s.Cost, s.InputTokens, s.OutputTokens = s.Rounds+r.Rounds, s.Cost+r.Cost, s.InputTokens+r.InputTokens, s.OutputTokens+r.OutputTokens
			switch r.Verdict {
			case Pass:
				s.Passed++
				rates[r.ID]++
				tries[r.ID]++
			case Fail:
				s.Failed++
				tries[r.ID]++
			case Ungraded:
				s.Ungraded++
			}
			if r.Earlier {
				s.Earlier++
			}
		}
		for id, n := range tries {
			rates[id] /= n
			s.Rate += rates[id] / float64(len(tries))
		}
		s.Rate = rounded(s.Rate)
		if s.Low, s.High = wilson(s.Rate, float64(len(tries))); i == 0 {
			first = rates
		} else {
			s.Versus = compare(rates, first)
		}
		scores = append(scores, s)
	}
	return scores
}

// rounded removes floating-point error, which would make ten tenths add up to less than 1.
func rounded(x float64) float64 { return math.Round(x*1e9) / 1e9 }

// wilson is the Wilson score interval, which is still valid with few rows, and at rates of 0 and 1.
func wilson(rate, n float64) (low, high float64) {
	if n == 0 {
		return 0, 1
	}
	const z = 1.959963985
	centre, half := rate+z*z/(2*n), z*math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))
	return rounded(max(0, (centre-half)/(1+z*z/n))), rounded(min(1, (centre+half)/(1+z*z/n)))
}

func compare(rates, first map[string]float64) *Versus {
	v := &Versus{}
	for id, rate := range rates {
		if other, both := first[id]; both && rate > other {
			v.Better++
		} else if both && rate < other {
			v.Worse++
		}
	}
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	n := v.Better + v.Worse
	for k := range min(v.Better, v.Worse) + 1 {
		v.P += 2 * math.Exp(logFactorial(n)-logFactorial(k)-logFactorial(n-k)-float64(n)*math.Ln2)
	}
	v.P = rounded(min(1, v.P))
	return v
}
