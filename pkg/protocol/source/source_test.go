package source

import (
	"net/url"
	"strings"
	"testing"
)

func TestRequest(t *testing.T) {
	base, _ := url.Parse("https://api.test/v1/?key=k")
	s := Source{URL: base, Offer: Offer{
		Name: "s", Methods: []string{"GET"}, Paths: []string{"/a/*", "b/**/z"},
		Pinned: map[string][]string{"team": {"x"}, "site": {"p", "q"}},
	}}
	for _, c := range []struct{ path, query, want string }{
		{"a/1", "site=p", "https://api.test/v1/a/1?key=k&site=p&team=x"},
		{"/a/é b", "site=q&n=1&n=2", "https://api.test/v1/a/%C3%A9%20b?key=k&n=1&n=2&site=q&team=x"},
		{"b/z", "site=p", "/v1/b/z?"},
		{"b/1/2/z", "site=p", "/v1/b/1/2/z?"},
		{"a/1/2", "site=p", "the path"},
		{"a/", "site=p", "the path"},
		{"", "site=p", "the path"},
		{"a/..", "site=p", "the path"},
		{"a/%2e%2e", "site=p", "the path"},
		{"a/1?team=y", "site=p", "the path"},
		{"a/1", "", "needs --site"},
		{"a/1", "site=p&site=r", `"r" for site`},
		{"a/1", "site=p&key=mine", `the parameter "key"`},
		{"a/1", "site=p&Team[]=y", `the parameter "Team[]"`},
	} {
		params, _ := url.ParseQuery(c.query)
		fetch, err := s.Request(Call{Path: c.path, Params: params})
		got := fetch.URL
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s?%s gave %s, want %s", c.path, c.query, got, c.want)
		}
	}
}
