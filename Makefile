VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= $(HOME)/.local
LIVE_TOOLS := $(patsubst .ci/setup.d/%.sh,%,$(wildcard .ci/setup.d/live-*.sh))
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build install dist example demo bench test test-fixtures test-live lint

build: ## dist/poing, static
	CGO_ENABLED=0 go build -ldflags '-s -w -X main.version=$(VERSION)' -o dist/poing ./cmd/poing

install: build ## poing and its completions, under PREFIX
	deploy/install.sh dist/poing "$(DESTDIR)$(PREFIX)"

dist: ## archives, .debs and checksums in dist/release; TARGETS=linux/amd64 for fewer
	deploy/dist.sh '$(VERSION)' $(TARGETS)

example: build ## repair a copy of testdata/example; needs no key
	@rm -rf dist/example && cp -R testdata/example dist/example
	@cd dist/example && git init -q && git add -A && git -c user.name=example -c user.email=example@example.com -c commit.gpgsign=false commit -qm "Add discounts"
	dist/poing -C dist/example --local --fix

demo: ## play a whole /fix against a stand-in for GitHub
	@.ci/setup bubblewrap
	CGO_ENABLED=0 go run ./cmd/demo $(ARGS)

bench: ## measure Poing beside its peers; ARGS=--help lists the measures
	@.ci/setup bubblewrap postgres python time
	CGO_ENABLED=0 go run ./cmd/bench $(ARGS)

# These test the built binary, where the race detector would watch only the tests themselves.
THROUGH_BINARY := ^poing/(app/e2e|cmd|deploy)

# These play every project of runners/testdata and testdata/plans, and every patch of testdata/gate, with real compilers.
FIXTURES := '^(TestToolchains|TestGate|TestGateRefusesCheats)$$'
# SQLite is translated C, which the detector would slow down many times over.
RACE := -race '-gcflags=modernc.org/sqlite/lib=-race=false -d=checkptr=0'

# The slowest packages are named first, so that none is left to run alone at the end.
test: ## install the test tools into .tools, and test
	@.ci/setup
	@CGO_ENABLED=1 .ci/test $(RACE) -skip $(FIXTURES) ./fixer ./runners/deps ./runners/sandbox ./runners $$(go list ./... | grep -vE '$(THROUGH_BINARY)')
	@CGO_ENABLED=0 .ci/test ./cmd/poing ./app/e2e $$(go list ./... | grep -E '$(THROUGH_BINARY)')

test-fixtures: ## play all the projects and patches of testdata
	@.ci/setup
	@CGO_ENABLED=0 .ci/test -run $(FIXTURES) ./runners ./fixer ./fixer/plan

test-live: ## test the providers with real models
	@.ci/setup $(LIVE_TOOLS)
	@CGO_ENABLED=0 .ci/test -p 1 -tags live -run Live $$(git grep -l '^//go:build live' -- '*_test.go' | xargs -n1 dirname | sort -u | sed 's|^|./|')

# The linter's cache names files by their full path, so a shared one reports on other clones.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint:
	@.ci/setup ci-lint
	CGO_ENABLED=0 go vet -tags live ./...
	CGO_ENABLED=0 golangci-lint run --build-tags live ./...
