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
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        # Leaves import only each other. Telemetry stands directly above them.
        leaves:
          list-mode: lax
          files:
            - "**/internal/{access,outcome,trace,words,due,description,program,seal,watch}/*.go"
            - "**/internal/telemetry/*.go"
            - "!$test"
          allow:
            - aipibridge/internal/access$
            - aipibridge/internal/outcome$
            - aipibridge/internal/trace$
            - aipibridge/internal/words$
            - aipibridge/internal/due$
            - aipibridge/internal/description$
            - aipibridge/internal/program$
            - aipibridge/internal/seal$
          deny:
            - {pkg: aipibridge/, desc: it may import only leaves}
            - {pkg: github.com/nats-io, desc: it must not link NATS}
        # Every package that these may import is here too, or a leaf, so none of them links NATS.
        no-nats:
          list-mode: lax
          files:
            - "**/internal/{sseauth,probe,receipts,admin}/**"
            - "!$test"
          allow:
            - aipibridge/internal/access$
            - aipibridge/internal/outcome$
            - aipibridge/internal/trace$
            - aipibridge/internal/words$
            - aipibridge/internal/due$
            - aipibridge/internal/description$
            - aipibridge/internal/program$
            - aipibridge/internal/seal$
            - aipibridge/internal/telemetry$
            - aipibridge/internal/sseauth/
          deny:
            - {pkg: aipibridge/, desc: it must not link NATS}
            - {pkg: github.com/nats-io, desc: it must not link NATS}
        # Other packages take options of their own.
        settings:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!**/internal/{app,setup,config}/**"
            - "!$test"
          deny:
            - {pkg: aipibridge/internal/config, desc: "only app, setup and cmd read the settings"}
            - {pkg: aipibridge/internal/app, desc: only setup and cmd start the bridge}
        # The protocol knows no transport, and reaches Bot Army only through the tools.
        mcp:
          list-mode: lax
          files:
            - "**/internal/mcp/*.go"
            - "!$test"
          deny:
            - {pkg: net/http, desc: transports belong in edge and sse}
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
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
