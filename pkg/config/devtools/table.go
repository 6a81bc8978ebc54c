package devtools

// tool is a package manager or a build tool. Each list of names is separated by spaces.
type tool struct {
	name string
	// marks are the names of the files that show that a project uses the tool. They do not count if the project has the file
	// named by unless. A tool with no marks counts for every project.
	marks, unless string
	// variables change what the tool builds or fetches. Commands get them from the sender's shell.
	variables string
	places    []place
	settings  []settingsFile
	// env is added for commands. It may refer to the variables of places.
	env string
}

// place is a directory of the user's in which a tool keeps what it has downloaded or built.
type place struct {
	// variable names the directory, outside and inside. If it is unset, setting names it in the tool's settings.
	// Otherwise it is the first of usual that exists.
	variable, setting, usual string
	// only lists the directories in it that are lent, if others may hold credentials.
	only string
	// index is a directory below it whose files the tool rewrites. Elsewhere the tool only adds files.
	index string
}

// settingsFile is a file of the user's. The spore's home gets a copy that has only some settings.
type settingsFile struct {
	from, to string
	// keys are patterns, as for path.Match, of SECTION.KEY or KEY. In XML they name elements.
	keys string
	// beside is the variable of a place in which the tool looks for the file.
	beside string
}

const (
	pythonMarks = "pyproject.toml requirements.txt requirements-dev.txt setup.py setup.cfg tox.ini Pipfile uv.lock " + VenvMark
	npmKeys     = "registry @*:registry save-* legacy-peer-deps ignore-scripts engine-strict package-lock install-* omit include " +
		"node-linker shamefully-hoist *hoist-pattern* auto-install-peers strict-peer-dependencies prefer-offline offline audit fund " +
		"update-notifier before min-release-age minimum-release-age"
	uvKeys = "index* default-index extra-index-url find-links no-index offline python-preference python-downloads exclude-newer " +
		"resolution prerelease compile-bytecode native-tls system-certs allow-insecure-host no-build* no-binary* pip.*index* pip.find-links"
)

var npmrc = settingsFile{from: "$HOME/.npmrc", to: ".npmrc", keys: npmKeys}

var tools = []tool{
	{
		name: "version managers", // their shims look in the home for the default versions
		settings: []settingsFile{
			{from: "$HOME/.tool-versions", to: ".tool-versions", keys: "*"},
			{from: "$XDG_CONFIG_HOME/mise/config.toml", to: ".config/mise/config.toml", keys: "tools.* settings.idiomatic_*"},
		},
	},
	// A check for a newer version would ask the user about a host that the work does not need.
	{name: "update checks", env: "npm_config_update_notifier=false PIP_DISABLE_PIP_VERSION_CHECK=1"},
	{name: "mise", marks: "mise.toml .mise.toml", env: "MISE_TRUSTED_CONFIG_PATHS=/"}, // nobody is there to ask, and the sandbox still confines it
	{
		name: "go", marks: "go.mod go.work",
		variables: "GOFLAGS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE GOTOOLCHAIN GOEXPERIMENT GOOS GOARCH GOAMD64 CGO_ENABLED CGO_CFLAGS CGO_LDFLAGS",
		places: []place{
			{variable: "GOMODCACHE", setting: "GOMODCACHE", usual: "$GOPATH/pkg/mod"},
			{variable: "GOCACHE", setting: "GOCACHE", usual: "$XDG_CACHE_HOME/go-build"},
		},
		settings: []settingsFile{{from: "$XDG_CONFIG_HOME/go/env", to: ".config/go/env", keys: "GOFLAGS GO*PROXY GOPRIVATE GO*SUMDB GOINSECURE GOTOOLCHAIN GOEXPERIMENT GOOS GOARCH GOAMD64 CGO_* CC CXX"}},
	},
	{
		name: "cargo", marks: "Cargo.toml",
		variables: "RUSTUP_TOOLCHAIN RUSTFLAGS RUSTDOCFLAGS CARGO_INCREMENTAL CARGO_BUILD_TARGET CARGO_NET_OFFLINE",
		places:    []place{{variable: "CARGO_HOME", usual: "$HOME/.cargo", only: "registry git", index: "registry/index"}},
		settings: []settingsFile{{
			from: "$CARGO_HOME/config.toml", to: ".cargo/config.toml", beside: "CARGO_HOME",
			keys: "source.* registries.*.index registries.*.protocol registry.default build.rustflags build.rustdocflags build.target build.jobs " +
				"build.incremental target.* profile.* alias.* net.offline net.git-fetch-with-cli resolver.* unstable.*",
		}},
		env: "CARGO_INSTALL_ROOT=$SPORE_HOME/.cargo",
	},
	{
		name: "pip", marks: pythonMarks,
		variables: "VIRTUAL_ENV CONDA_PREFIX PYENV_VERSION PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_NO_INDEX",
		places:    []place{{variable: "PIP_CACHE_DIR", setting: "global.cache-dir", usual: "$XDG_CACHE_HOME/pip"}},
		settings: []settingsFile{
			{from: "$HOME/.pip/pip.conf", to: ".pip/pip.conf", keys: "*index* *.trusted-host *.find-links"},
			{from: "$XDG_CONFIG_HOME/pip/pip.conf", to: ".config/pip/pip.conf", keys: "*index* *.trusted-host *.find-links"},
		},
	},
	{
		name: "uv", marks: pythonMarks,
		variables: "UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_PYTHON UV_PYTHON_PREFERENCE UV_OFFLINE UV_EXCLUDE_NEWER",
		places: []place{
			{variable: "UV_CACHE_DIR", setting: "cache-dir", usual: "$XDG_CACHE_HOME/uv"},
			{variable: "UV_PYTHON_INSTALL_DIR", usual: "$XDG_DATA_HOME/uv/python"},
		},
		settings: []settingsFile{{from: "$XDG_CONFIG_HOME/uv/uv.toml", to: ".config/uv/uv.toml", keys: uvKeys}},
		env:      "UV_LINK_MODE=copy", // a hard link cannot leave its mount
	},
	{
		name: "poetry", marks: "poetry.lock",
		places:   []place{{variable: "POETRY_CACHE_DIR", setting: "cache-dir", usual: "$XDG_CACHE_HOME/pypoetry", index: "virtualenvs"}},
		settings: []settingsFile{{from: "$XDG_CONFIG_HOME/pypoetry/config.toml", to: ".config/pypoetry/config.toml", keys: "virtualenvs.* installer.*"}},
	},
	{
		name: "npm", marks: "package.json",
		variables: "NODE_ENV npm_config_offline npm_config_prefer_offline npm_config_registry NPM_CONFIG_REGISTRY",
		places:    []place{{variable: "npm_config_cache", setting: "cache", usual: "$HOME/.npm", only: "_cacache _npx"}},
		settings:  []settingsFile{npmrc},
	},
	{
		name: "pnpm", marks: "pnpm-lock.yaml pnpm-workspace.yaml",
		places: []place{
			{variable: "pnpm_config_store_dir", setting: "store-dir", usual: "$PNPM_HOME/store"},
			{variable: "pnpm_config_cache_dir", setting: "cache-dir", usual: "$XDG_CACHE_HOME/pnpm"},
		},
		settings: []settingsFile{{from: "$XDG_CONFIG_HOME/pnpm/rc", to: ".config/pnpm/rc", keys: npmKeys}, npmrc},
		env:      "npm_config_store_dir=$pnpm_config_store_dir npm_config_cache_dir=$pnpm_config_cache_dir", // before pnpm 11
	},
	{
		name: "yarn", marks: "yarn.lock", unless: ".yarnrc.yml",
		places:   []place{{variable: "YARN_CACHE_FOLDER", setting: "cache-folder", usual: "$XDG_CACHE_HOME/yarn /usr/local/share/.cache/yarn"}},
		settings: []settingsFile{{from: "$HOME/.yarnrc", to: ".yarnrc", keys: npmKeys}},
	},
	{
		name: "yarn-berry", marks: "yarn.lock",
		places:   []place{{variable: "YARN_GLOBAL_FOLDER", setting: "globalFolder", usual: "$HOME/.yarn/berry $XDG_DATA_HOME/yarn/berry"}},
		settings: []settingsFile{{from: "$HOME/.yarnrc.yml", to: ".yarnrc.yml", keys: "npmRegistryServer nodeLinker enable* unsafeHttpWhitelist defaultSemverRangePrefix"}},
	},
	{
		name: "corepack", marks: "pnpm-lock.yaml yarn.lock",
		places: []place{{variable: "COREPACK_HOME", usual: "$XDG_CACHE_HOME/node/corepack"}},
	},
	{
		name: "maven", marks: "pom.xml", variables: "JAVA_HOME",
		places: []place{
			{variable: "MAVEN_USER_HOME", usual: "$HOME/.m2", only: "wrapper"},
			{variable: "MAVEN_REPOSITORY", setting: "localRepository", usual: "$HOME/.m2/repository", index: "."},
		},
		settings: []settingsFile{{from: "$HOME/.m2/settings.xml", to: ".m2/settings.xml", keys: "offline mirrors pluginGroups activeProfiles " +
			"profiles.profile.id profiles.profile.activation profiles.profile.repositories profiles.profile.pluginRepositories"}},
		env: "MAVEN_OPTS=-Dmaven.repo.local=$MAVEN_REPOSITORY",
	},
	{
		name: "gradle", marks: "build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
		places:   []place{{variable: "GRADLE_USER_HOME", usual: "$HOME/.gradle", only: "caches wrapper jdks"}},
		settings: []settingsFile{{from: "$GRADLE_USER_HOME/gradle.properties", to: ".gradle/gradle.properties", beside: "GRADLE_USER_HOME", keys: "org.gradle.jvmargs org.gradle.caching org.gradle.parallel org.gradle.configuration-cache org.gradle.java.*"}},
	},
}

// roots are the variables that the table's paths begin with, and what each means when it is unset.
var roots = map[string]string{
	"XDG_CACHE_HOME": "$HOME/.cache", "XDG_CONFIG_HOME": "$HOME/.config", "XDG_DATA_HOME": "$HOME/.local/share",
	"GOPATH": "$HOME/go", "CARGO_HOME": "$HOME/.cargo", "GRADLE_USER_HOME": "$HOME/.gradle", "PNPM_HOME": "$XDG_DATA_HOME/pnpm",
	"PYENV_ROOT": "$HOME/.pyenv", "MISE_DATA_DIR": "$XDG_DATA_HOME/mise", "ASDF_DATA_DIR": "$HOME/.asdf", "RYE_HOME": "$HOME/.rye",
}

// pythonStores hold nothing but installations of Python, or of other languages, to which a virtual environment may link.
const pythonStores = "$PYENV_ROOT/versions $MISE_DATA_DIR/installs $ASDF_DATA_DIR/installs $RYE_HOME/py $XDG_DATA_HOME/pdm/python " +
	"$XDG_DATA_HOME/hatch/pythons $HOME/.conda/envs $HOME/miniconda3 $HOME/anaconda3 $HOME/miniforge3 $HOME/micromamba /home/linuxbrew/.linuxbrew"
