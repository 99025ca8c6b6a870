version: 2
project_name: aipi-bridge

# The toolchain that go.mod names, whichever Go is installed.
env: [GOTOOLCHAIN=auto]

before:
  hooks: [go run ./deploy/notices deploy/notices/THIRD_PARTY_NOTICES.txt]

builds:
  - main: ./cmd/bridge
    # iproute2 has a `bridge` too, which this one would hide from root.
    binary: aipi-bridge
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: ["-s -w -X aipibridge/internal/app.Version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    # Named one by one under deploy/ngrok, where an operator keeps secrets.
    files:
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - {src: deploy/notices/THIRD_PARTY_NOTICES.txt, strip_parent: true}
      - docs/*
      - deploy/grafana/*
      - deploy/nats/*
      - deploy/ngrok/ngrok.yml
      - deploy/prometheus/*
      - deploy/systemd/*

nfpms:
  - formats: [deb]
    description: MCP bridge between vendor clouds and Bot Army
    maintainer: AIPI bridge maintainers
    section: net
    dependencies: [ca-certificates, systemd]
    contents:
      - src: deploy/systemd/aipi-bridge.service
        dst: /usr/lib/systemd/system/aipi-bridge.service
      - src: deploy/systemd/sysusers.conf
        dst: /usr/lib/sysusers.d/aipi-bridge.conf
      - src: deploy/systemd/tmpfiles.conf
        dst: /usr/lib/tmpfiles.d/aipi-bridge.conf
      - src: deploy/systemd/aipi-bridge.env
        dst: /etc/default/aipi-bridge
        type: config
        file_info: {mode: 0600}
      - {src: "*.md", dst: /usr/share/doc/aipi-bridge/}
      - {src: deploy/notices/THIRD_PARTY_NOTICES.txt, dst: /usr/share/doc/aipi-bridge/THIRD_PARTY_NOTICES.txt}
      - {src: docs, dst: /usr/share/doc/aipi-bridge/docs, type: tree}
      - {src: deploy/grafana, dst: /usr/share/doc/aipi-bridge/deploy/grafana, type: tree}
      - {src: deploy/nats, dst: /usr/share/doc/aipi-bridge/deploy/nats, type: tree}
      - {src: deploy/ngrok/ngrok.yml, dst: /usr/share/doc/aipi-bridge/deploy/ngrok/ngrok.yml}
      - {src: deploy/prometheus, dst: /usr/share/doc/aipi-bridge/deploy/prometheus, type: tree}
      - {src: deploy/systemd, dst: /usr/share/doc/aipi-bridge/deploy/systemd, type: tree}
    scripts:
      postinstall: deploy/debian/postinst
      preremove: deploy/debian/prerm

# It only fills dist/, so it works with any remote.
release:
  disable: true

checksum:
  name_template: checksums.txt

# CHANGELOG.md is written for users; commit subjects are not.
changelog:
  disable: true
