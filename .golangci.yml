version: "2"

run:
  build-tags: [browser, servers]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gochecknoglobals
    - gochecknoinits
    - lll
    - misspell
    - nolintlint
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point downwards in the package table of docs/architecture.md.
    depguard:
      rules:
        foundation:
          files:
            - "**/latency/*.go"
            - "**/internal/{database,outbound,redisconn,validation}/*.go"
            - "**/internal/images/thumbnail/**"
            - "!$test"
          deny:
            - {pkg: aftersave/jobs}
            - {pkg: aftersave/dedupe}
            - {pkg: aftersave/product}
            - {pkg: aftersave/internal/images/storage}
        queue:
          files: ["**/jobs/*.go", "**/dedupe/*.go", "**/internal/images/storage/*.go", "!$test"]
          deny:
            - {pkg: aftersave/product}
        domain:
          files: ["**/product/*.go", "**/jobs/*.go", "**/dedupe/*.go", "**/latency/*.go", "!$test"]
          deny:
            - {pkg: aftersave/internal/catalogio}
            - {pkg: aftersave/internal/images}
            - {pkg: aftersave/internal/notify}
            - {pkg: aftersave/internal/ops}
            - {pkg: aftersave/internal/outbound}
            - {pkg: aftersave/internal/search}
            - {pkg: aftersave/internal/web}
            - {pkg: net/http}
            - {pkg: net/url}
        steps:
          files: ["**/internal/{images,search}/**", "!$test"]
          deny:
            - {pkg: aftersave/internal/catalogio}
            - {pkg: aftersave/internal/notify}
            - {pkg: aftersave/internal/web}
        features:
          files: ["**/internal/{catalogio,images,notify,search,source}/**", "!$test"]
          deny:
            - {pkg: aftersave/internal/ops}
        below-pipeline:
          files: ["$all", "!**/internal/{app,cli,e2e,web}/**", "!**/bench/**", "!**/main.go", "!$test"]
          deny:
            - {pkg: aftersave/internal/app}
            - {pkg: aftersave/internal/cli}
            - {pkg: aftersave/internal/pipeline}
            - {pkg: aftersave/internal/web/admin}
            - {pkg: aftersave/internal/web/api}
            - {pkg: aftersave/internal/web/form}
            - {pkg: aftersave/internal/web/problem}
        admin:
          files: ["**/internal/web/{admin,form,problem,view}/*.go", "!$test"]
          deny:
            - {pkg: aftersave/internal/web/api}
            - {pkg: aftersave/internal/app}
  exclusions:
    presets: [std-error-handling]
    rules:
      # A struct tag cannot be wrapped.
      - linters: [lll]
        source: '`\w+:".*"`'

formatters:
  enable: [gofmt]
