version: "2"

run:
  build-tags: [external]

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nestif
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        # These import nothing of the bridge but each other, so none of them links NATS.
        foundations:
          list-mode: lax
          files:
            - "**/internal/{access,outcome,due,monitor,check,config}/*.go"
            - "**/internal/{tools/words,ledger/receipts,sseauth}/**"
            - "!$test"
          allow:
            - aipibridge/internal/access$
            - aipibridge/internal/outcome$
            - aipibridge/internal/monitor$
            - aipibridge/internal/tools/words$
            - aipibridge/internal/sseauth/
          deny:
            - {pkg: aipibridge/, desc: it may import only the foundations}
            - {pkg: github.com/nats-io, desc: it must not link NATS}
        # Other packages take options of their own.
        settings:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!**/internal/{app,setup,check,config}/**"
            - "!$test"
          deny:
            - {pkg: aipibridge/internal/config, desc: only app and the commands read the settings}
            - {pkg: aipibridge/internal/app, desc: only the commands start the bridge}
        # Lower packages report through functions and interfaces of their own.
        monitor:
          list-mode: lax
          files:
            - "**/internal/{tools,botarmy,natsclient,ledger,sseauth,server/relay}/**"
            - "!$test"
          deny:
            - {pkg: aipibridge/internal/monitor, desc: app connects it to the monitor}
        # The protocol knows no transport, and reaches Bot Army only through the tools.
        mcp:
          list-mode: lax
          files:
            - "**/internal/mcp/*.go"
            - "!$test"
          deny:
            - {pkg: net/http, desc: transports belong in server}
            - {pkg: github.com/nats-io, desc: only the tools reach Bot Army}
            - {pkg: aipibridge/internal/natsclient, desc: only the tools reach Bot Army}
            - {pkg: aipibridge/internal/botarmy, desc: only the tools reach Bot Army}
        # The program that faces the internet holds no broker and no stand-in.
        no-broker:
          list-mode: lax
          files:
            - "**/cmd/bridge/**"
            - "**/internal/**"
            - "!**/internal/standin/**"
            - "!**/bench/**"
            - "!$test"
          deny:
            - {pkg: aipibridge/internal/standin, desc: it is for the demo and the tests}
            - {pkg: github.com/nats-io/nats-server, desc: it is for the demo and the tests}
        # Product code uses nothing of the tests.
        no-tests:
          list-mode: lax
          files:
            - "**/cmd/**"
            - "**/internal/**"
            - "!$test"
          deny:
            - {pkg: aipibridge/e2e, desc: it is for tests}
    gocognit:
      min-complexity: 25
    gocritic:
      # The first two find an effect that hides in the header of an if or a switch.
      enabled-checks: [initClause, sloppyReassign, boolExprSimplify, nestingReduce]
    nestif:
      min-complexity: 4
    revive:
      rules:
        - name: early-return
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: superfluous-else
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # A test is one long story with a check at each step.
      - path: _test\.go
        linters: [gocognit, nestif, unparam]

formatters:
  enable: [gofmt]
