version: "2"
run:
  build-tags: [e2e, grpcnotrace]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    gosec:
      # Integer conversions, file paths and commands chosen by the operator, and random numbers for jitter: these rules
      # flag every use, not the wrong ones.
      excludes: [G104, G115, G204, G301, G304, G306, G404]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [stadion.dev]
