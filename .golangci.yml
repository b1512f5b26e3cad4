version: "2"

run:
  tests: true
  build-tags: [browser]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - fatcontext
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - gosec
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - predeclared
    - reassign
    - revive
    - rowserrcheck
    - sloglint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        temporal-server:
          files: ["!**/internal/standalone/**"]
          deny:
            - pkg: go.temporal.io/server
              desc: only internal/standalone links Temporal's server
        standalone:
          files: ["!**/cmd/hookwell/**"]
          deny:
            - pkg: github.com/hookwell/hookwell/internal/standalone
              desc: only cmd/hookwell links Temporal's server; tests start it as a process
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G115 # fires on every integer conversion
        - G204 # running PostgreSQL and our own programs is the job
        - G304 # so is reading the files that the operator names
        - G404 # jitter and port choice need no cryptographic randomness
        - G702 # G204 again, by taint from the environment
        - G703 # G304 again, likewise
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test:
        begin: false
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gosec, noctx]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/hookwell/hookwell]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
