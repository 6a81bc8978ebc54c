package query

import "testing"

func TestSoleStatement(t *testing.T) {
	const refused = ""
	for text, want := range map[string]string{
		"SELECT 1":                           "SELECT 1",
		"; -- a; b\n SELECT 1 ;; /* ; */ \n": "SELECT 1",
		"SELECT 'it''s;', \"a;\", [b;], `;`": "SELECT 'it''s;', \"a;\", [b;], `;`",
		"SELECT 1 /* ' */ - -1 -- '":         "SELECT 1 /* ' */ - -1",
		"SELECT 'open;":                      "SELECT 'open;",
		"SELECT 1; SELECT 2":                 refused,
		"SELECT '--'; 'x'":                   refused,
		"SELECT 1\x00, 2":                    refused,
		" -- nothing":                        refused,
	} {
		if got, err := soleStatement(text); got != want || (err != nil) != (want == refused) {
			t.Errorf("%q gave %q and %v, want %q", text, got, err, want)
		}
	}
}
