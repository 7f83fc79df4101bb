version: 2
project_name: doris-etl

before:
  hooks:
    - sh -c 'mkdir -p completions && for shell in bash zsh fish; do go run ./cmd/doris-etl completion $shell >completions/doris-etl.$shell; done'

builds:
  - main: ./cmd/doris-etl
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64_v1, linux_arm64, darwin_amd64_v1, darwin_arm64, windows_amd64_v1]

archives:
  - files: [LICENSE, README.md, docs/*, completions/*]
    format_overrides:
      - goos: windows
        formats: [zip]

nfpms:
  - formats: [deb]
    description: Builds Apache Doris bitmaps and HLLs from Parquet and ORC, and loads them.
    maintainer: doris-etl maintainers
    license: Apache-2.0
    section: database
    contents:
      - { src: completions/doris-etl.bash, dst: /usr/share/bash-completion/completions/doris-etl }
      - { src: completions/doris-etl.zsh, dst: /usr/share/zsh/vendor-completions/_doris-etl }
      - { src: completions/doris-etl.fish, dst: /usr/share/fish/vendor_completions.d/doris-etl.fish }
      - { src: LICENSE, dst: /usr/share/doc/doris-etl/copyright }
      - { src: README.md, dst: /usr/share/doc/doris-etl/README.md }
      - { src: docs, dst: /usr/share/doc/doris-etl/docs, type: tree }

snapshot:
  version_template: "0.0.0-{{ .ShortCommit }}"

changelog:
  disable: true
