package shell

import (
	"regexp"
	"slices"
	"strings"
)

// A program that is in none of these lists can be approved only with its exact arguments. So allowing one rm, sed or sh command
// never allows another.
var (
	// oneJob are the programs whose name says what they do.
	oneJob = strings.Fields(`cat cd diff echo grep head ls mkdir pwd rg tail touch true wc which
		black clang-format ctest eslint flake8 gofmt goimports isort jest mocha mypy phpunit prettier pylint pyright pytest
		rspec rubocop rustfmt shellcheck staticcheck tox tsc vitest`)
	// withVerbs are the programs, and their verbs, whose next word says what they do.
	withVerbs = []string{
		"bazel", "bun", "bun run", "bundle", "cargo", "composer", "deno", "deno task", "dotnet", "git", "git stash", "go", "go mod", "go run", "go tool",
		"golangci-lint", "gradle", "./gradlew", "just", "make", "mix", "mvn", "./mvnw", "npm", "npm run", "pip", "pip3", "pnpm", "pnpm run",
		"poetry", "rake", "ruff", "swift", "uv", "uv pip", "yarn", "yarn run", "zig",
	}
	// launchers run the command that follows them.
	launchers = []string{"bundle exec", "bunx", "npm exec", "npx", "pnpm exec", "pnpm dlx", "poetry run", "python -m", "python3 -m", "uv run", "uv tool run", "uvx", "yarn exec", "yarn dlx"}
	// discarding are the verbs that throw work away.
	discarding = []string{"git checkout", "git clean", "git push", "git reset", "git restore", "git rm"}
	// running are the options with which one of those programs runs another.
	running = strings.Fields("exec toolexec vettool pre extcmd upload-pack receive-pack open-files-in-pager script-shell run_under eval")

	verb = regexp.MustCompile(`^[\w.][\w.:/-]*$`)
)

// prefixLength is how many of a command's first words say what it does. It is zero if all the words matter.
func prefixLength(words []string) int {
	for _, launcher := range launchers {
		if lead := strings.Fields(launcher); len(words) >= len(lead) && slices.Equal(words[:len(lead)], lead) {
			if inner := prefixLength(words[len(lead):]); inner > 0 {
				return len(lead) + inner
			}
			return 0
		}
	}
	if len(words) == 0 {
		return 0
	}
	if slices.Contains(oneJob, words[0]) {
		return 1
	}
	length := 1
	for ; slices.Contains(withVerbs, strings.Join(words[:length], " ")); length++ {
		if length == len(words) || !verb.MatchString(words[length]) {
			return 0
		}
	}
	if length == 1 || slices.Contains(discarding, strings.Join(words[:length], " ")) {
		return 0
	}
	return length
}

var unquoted = strings.NewReplacer(`"`, "", "'", "", `\`, "")

// namesAProgram reports whether a command does something other than its prefix says, as go test -exec does.
func namesAProgram(command string) bool {
	words := strings.Fields(unquoted.Replace(command))
	return slices.ContainsFunc(words, func(word string) bool {
		option, _, _ := strings.Cut(word, "=")
		return strings.HasPrefix(option, "-") && slices.Contains(running, strings.TrimLeft(option, "-")) ||
			strings.HasPrefix(option, "-x") && slices.Contains(words, "git") || option == "--config" && slices.Contains(words, "cargo")
	})
}
