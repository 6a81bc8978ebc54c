package memory

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

const (
	longestWord = 64
	// rootLetters is how many letters of a word serve as its stem, in the scripts that have no stemmer here.
	rootLetters = 5
	maxStems    = 100_000
	stopWords   = " a about also an and any are as at be been but by can could did do does for from had has have he her his how i if in into is it its " +
		"me my of on or our please s she should so t than that the their them then there these they this to was we were what when where which " +
		"who why with would you your "
)

// analyser turns text into the terms that are indexed and searched for. It remembers the stems that it has found.
type analyser map[string]string

type runeKind int

const (
	separator runeKind = iota
	spaced
	// unspaced letters belong to a script that puts no spaces between words, or that joins particles to them.
	unspaced
	symbol
)

func kindOf(r rune) runeKind {
	switch {
	case r < utf8.RuneSelf && ('a' <= r && r <= 'z' || '0' <= r && r <= '9'):
		return spaced
	case r < utf8.RuneSelf:
		return separator
	case unicode.Is(unicode.So, r):
		return symbol
	case !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
		return separator
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return spaced
}

// fold removes what people leave out or vary when they type: case, width, accents, vowel points and invisible marks.
func fold(text string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
			return unicode.ToLower(r)
		case unicode.Is(unicode.Mn, r) && (r < 0x700 || r >= 0xfe00), r != '\u200b' && unicode.Is(unicode.Cf, r):
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKD.String(strings.ReplaceAll(text, "ß", "ss"))))
}

func (a analyser) terms(text string) (terms []string) {
	for text = fold(text); text != ""; {
		first, size := utf8.DecodeRuneInString(text)
		kind := kindOf(first)
		end := size
		if kind == spaced || kind == unspaced {
			if end = strings.IndexFunc(text, func(r rune) bool { return kindOf(r) != kind }); end < 0 {
				end = len(text)
			}
		}
		switch run := text[:end]; kind {
		case spaced:
			terms = a.appendWord(terms, run)
		case unspaced:
			terms = appendPairs(terms, run)
		case symbol:
			terms = append(terms, run)
		case separator:
		}
		text = text[end:]
	}
	return terms
}

func (a analyser) appendWord(terms []string, word string) []string {
	if len(word) != utf8.RuneCountInString(word) {
		letters := []rune(word)
		if len(letters) > rootLetters {
			terms = append(terms, string(letters[:rootLetters]))
		}
		return append(terms, string(letters[:min(len(letters), longestWord)]))
	}
	word = word[:min(len(word), longestWord)]
	stem, known := a[word]
	if !known {
		if !strings.Contains(stopWords, " "+word+" ") {
			stemmer := snowballstem.NewEnv(word)
			english.Stem(stemmer)
			stem = strings.Clone(stemmer.Current())
		}
		if len(a) < maxStems {
			a[strings.Clone(word)] = stem
		}
	}
	if stem == "" {
		return terms
	}
	return append(terms, stem)
}

// appendPairs adds each two neighbouring letters, with their marks, and each letter that can be a word alone.
func appendPairs(terms []string, run string) []string {
	var starts []int
	for at, r := range run {
		if at == 0 || !unicode.IsMark(r) {
			starts = append(starts, at)
		}
	}
	starts = append(starts, len(run))
	for i := range len(starts) - 1 {
		if r, _ := utf8.DecodeRuneInString(run[starts[i]:]); len(starts) == 2 || unicode.In(r, unicode.Han, unicode.Hangul) {
			terms = append(terms, run[starts[i]:starts[i+1]])
		}
		if i+2 < len(starts) {
			terms = append(terms, run[starts[i]:starts[i+2]])
		}
	}
	return terms
}
