VERSION := $(shell git describe --tags --always --dirty --abbrev=12 2>/dev/null || echo dev)
PREFIX  ?= $(HOME)/.local
TOOLS   := $(CURDIR)/.tools
LINT    := $(TOOLS)/golangci-lint
# Runs a command with a private MariaDB and Redis, and removes them afterwards.
WITH_SERVERS := go run ./internal/testenv/withservers

.PHONY: build run php-shop install test lint dist test-race test-servers test-browser bench bench-peer bench-steps

build:
	CGO_ENABLED=0 go build -ldflags '-X main.version=$(VERSION)' -o aftersave .

run: build
	@scripts/install.sh turbojpeg || echo 'Going on without libjpeg-turbo: thumbnails will be slower.'
	./aftersave serve $(ARGS)

# The example's data is in a temporary MariaDB, which is removed when it stops.
php-shop: build
	@scripts/install.sh mariadb redis php
	$(WITH_SERVERS) examples/php-shop/run.sh ./aftersave

install: build
	install -d '$(PREFIX)/bin'
	install aftersave '$(PREFIX)/bin/aftersave'

test:
	@scripts/install.sh mariadb redis turbojpeg
	$(WITH_SERVERS) go test -vet=off -count=1 ./...

# The fault suite is left out, because it tests a separate binary that the race detector does not observe.
test-race:
	@scripts/install.sh gcc mariadb redis turbojpeg
	$(WITH_SERVERS) go test -race -vet=off -count=1 -timeout 30m $$(go list ./... | grep -v '/faults$$')

lint: $(LINT)
	go vet -tags browser,servers ./...
	$(LINT) run

$(LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

dist:
	VERSION=$(VERSION) scripts/dist.sh

test-servers:
	scripts/test-servers.sh

test-browser:
	@scripts/install.sh chromium
	go test -count=1 -tags browser -run Browser ./internal/e2e/adminpages

# PHOTOS names a directory of camera JPEGs to use in place of generated ones.
bench-peer: build
	bench/run ./aftersave $(PHOTOS)

bench-steps: build
	BENCHMARK=steps bench/run ./aftersave
	scripts/test-servers.sh bench-engines

bench: bench-peer bench-steps
	@scripts/install.sh vips
	AFTERSAVE_BENCH_LARGE=1 $(WITH_SERVERS) go test -p 1 -timeout 2h -run '^$$' -bench . -benchtime 1x ./bench ./internal/e2e ./internal/e2e/faults
	$(WITH_SERVERS) go test -p 1 -timeout 1h -run '^$$' -bench . $$(go list ./... | grep -vE '/(bench|e2e|faults)$$')
