package scrub

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
)

// Spellings gives the ways in which a server or a command commonly repeats a value.
func Spellings(value string) Needles {
	inHex := hex.EncodeToString([]byte(value))
	forms := append(base64Spellings(value), value, inHex, strings.ToUpper(inHex))
	if sent := url.QueryEscape(value); sent != value { // nothing else is ever escaped
		spaced := strings.ReplaceAll(value, "+", " ") // as read by a server that decodes once too often
		forms = slices.Concat(
			forms, []string{spaced, url.QueryEscape(spaced), url.PathEscape(spaced), url.QueryEscape(sent)},
			urlSpellings(value), jsonSpellings(value), htmlSpellings(value), base64Spellings(sent),
		)
	}
	slices.Sort(forms)
	var all Needles
	for _, form := range slices.Compact(forms) {
		if strings.TrimSpace(form) != "" {
			all = append(all, []byte(form))
		}
	}
	return all
}

// urlSpellings covers the ways in which URL encoders differ: which characters they escape, the case of hex digits, and how they
// write a space.
func urlSpellings(value string) (forms []string) {
	for _, kept := range []string{"", "/", "*", "!'()*", "$&+:=@", "$&+,/:;=@", "!#$&'()*+,/:;=?@"} {
		for _, format := range []string{"%%%02X", "%%%02x"} {
			var form strings.Builder
			for _, b := range []byte(value) {
				if one := string([]byte{b}); strings.Contains(kept, one) || url.QueryEscape(one) == one {
					form.WriteByte(b)
				} else {
					fmt.Fprintf(&form, format, b)
				}
			}
			text := form.String()
			forms = append(forms, text, strings.ReplaceAll(text, "%20", "+"), strings.ReplaceAll(text, "/", `\/`))
		}
	}
	return forms
}

func jsonSpellings(value string) []string {
	quoted, _ := json.Marshal(value)
	inGo, least := string(quoted[1:len(quoted)-1]), strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)
	return []string{
		inGo, least, strings.ReplaceAll(inGo, "/", `\/`), strings.ReplaceAll(least, "/", `\/`),
		escapeEach(least, "<>&='", `\u%04x`),                                   // Gson
		escapeEach(strings.ReplaceAll(value, `\`, `\\`), "<>&'+\"`", `\u%04X`), // .NET
	}
}

func htmlSpellings(value string) []string {
	escaped := html.EscapeString(value)
	forms := []string{escaped, escapeEach(escaped, "+", "&#%d;"), escapeEach(escaped, "+/=", "&#%d;")}
	named := strings.NewReplacer("&#34;", "&quot;", "&#39;", "&#x27;").Replace(escaped)
	for _, more := range []string{"", "+", "/", "=`", "/=`", "+/="} {
		forms = append(forms, escapeEach(named, more, "&#x%X;"), escapeEach(named, more, "&#x%x;"))
	}
	return forms
}

func escapeEach(text, characters, format string) string {
	var pairs []string
	for _, r := range characters {
		pairs = append(pairs, string(r), fmt.Sprintf(format, r))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// base64Spellings returns the three forms that a value can have inside longer base64. Each leaves out the characters at its
// ends that depend on the neighbouring bytes.
func base64Spellings(value string) (forms []string) {
	for offset := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
			if from, to := (offset*4+2)/3, (offset+len(value))*4/3; to-from >= 8 {
				forms = append(forms, encoded[from:to])
			}
		}
	}
	return forms
}
