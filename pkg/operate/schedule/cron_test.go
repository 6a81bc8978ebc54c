package schedule

import (
	"strings"
	"testing"
)

func TestALongExpressionIsRefused(t *testing.T) {
	if _, err := parseCron(strings.Repeat("*,", 400) + "* * * * *"); err != nil {
		t.Error(err)
	}
	if _, err := parseCron(strings.Repeat("*,", 30000) + "* * * * *"); err == nil || !strings.Contains(err.Error(), "longer than 1000") {
		t.Errorf("60 KB gives %v", err)
	}
}
