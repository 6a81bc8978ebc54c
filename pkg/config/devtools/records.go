package devtools

import (
	"encoding/binary"
	"hash/crc32"
	"regexp"
	"strings"
	"sync"
)

const httpCache = "/*/*/*/*/*/????????????????????????????????????????????????????????" // not the bodies, whose names are longer

// records are the files in which a tool notes a request, by the name of their cache. Git keeps a remote's URL as it was typed.
// An HTTP cache keeps the Authorization header if the server's reply has Vary: Authorization.
var records = map[string]string{
	"GOMODCACHE":                "cache/vcs/*.info cache/vcs/*/config cache/vcs/*/FETCH_HEAD",
	"CARGO_HOME.git":            "db/*/config db/*/FETCH_HEAD checkouts/*/*/.git/config checkouts/*/*/.git/modules/*/config",
	"CARGO_HOME.registry":       "index/*/.git/config index/*/.git/FETCH_HEAD",
	"npm_config_cache._cacache": "index-v5/*/*/*",
	"PIP_CACHE_DIR":             "http*" + httpCache,
	"POETRY_CACHE_DIR":          "cache/repositories/*/_http" + httpCache + " virtualenvs/*/src/*/.git/config",
	"UV_CACHE_DIR": "git-v*/db/*/.git/config git-v*/db/*/.git/FETCH_HEAD git-v*/checkouts/*/*/.git/config " +
		"simple-v*/index/*/* wheels-v*/index/*/*/*.* wheels-v*/url/*/*/*.* sdists-v*/url/*/*.http " +
		"sdists-v*/index/*/*/*/*.http flat-index-v*/*/*",
	"YARN_CACHE_FOLDER": "v*/*/node_modules/*/.yarn-metadata.json v*/*/node_modules/@*/*/.yarn-metadata.json v*/.tmp/*/.yarn-metadata.json",
	"MAVEN_REPOSITORY":  "**/*.lastUpdated **/resolver-status.properties",
}

// withheld lists the files that are hidden completely: they cannot be blanked, and the tool can rebuild them with no network.
// Gradle keeps a large index of the URLs that it has fetched. It also compiles each build script and init script, with any
// password that is written there.
var withheld = map[string]string{
	"GRADLE_USER_HOME.caches": "modules-*/metadata-*/resource-at-url.bin jars-* [0-9]*/groovy-dsl [0-9]*/kotlin-dsl [0-9]*/scripts*",
}

// Records are patterns, as for path.Match, of the files in a cache that may hold a credential. A name "**" stands for any number of directories.
func (c Cache) Records() []string { return strings.Fields(records[c.Name]) }

// Withheld are patterns of the files and directories in a cache that no command may see.
func (c Cache) Withheld() []string { return strings.Fields(withheld[c.Name]) }

// Busy names a directory in the cache that changes with each download, if there is one. npm's records are too many to list at each turn.
func (c Cache) Busy() string {
	if c.Name == "npm_config_cache._cacache" {
		return "tmp"
	}
	return ""
}

// Each begins with a literal, which makes the search fast.
var recorded = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`https?\\?://([\w.~%+=:!$&*,;()\\-]+)@`), // Java's properties put a backslash before a colon
		regexp.MustCompile(`uthorization(?s:.{0,8}?)(?i:bearer|basic|token) ([\w.~+/=-]+)`),
		regexp.MustCompile(`oken=([\w.~%+/=-]{8,})`),
	}
})

// BlankCredentials overwrites the credentials in a record. The slice is the part of the file from offset to its end. The length
// does not change, so a binary format stays valid.
func BlankCredentials(record []byte, offset int64) (found bool) {
	sum, stored := uvChecksum(record, offset)
	sealed := stored != nil && binary.LittleEndian.Uint32(stored) == sum
	for _, pattern := range recorded() {
		for _, at := range pattern.FindAllSubmatchIndex(record, -1) {
			copy(record[at[2]:at[3]], strings.Repeat("x", at[3]-at[2]))
			found = true
		}
	}
	if found && sealed { // or uv would discard the record, and need the registry
		sum, _ = uvChecksum(record, offset)
		binary.LittleEndian.PutUint32(stored, sum)
	}
	return found
}

// uvChecksum works out a checksum as uv does, and finds the stored one. A record of uv's ends with its notes on the request,
// four bytes of checksum, and eight that say where the notes begin. The checksum covers the notes and those eight.
func uvChecksum(record []byte, offset int64) (sum uint32, stored []byte) {
	end := len(record) - 12
	if end < 0 {
		return 0, nil
	}
	notes := int64(binary.LittleEndian.Uint64(record[end+4:])) - offset
	if notes < 0 || notes > int64(end) {
		return 0, nil
	}
	return crc32.Update(crc32.ChecksumIEEE(record[notes:end]), crc32.IEEETable, record[end+4:]), record[end : end+4]
}
