# scripts/package runs this. SQLite needs cgo, so each target needs a C compiler of its own.
version: 2
project_name: claude-flow

before:
  hooks:
    - rm -rf .tools/share
    - go run -trimpath ./scripts/manpages .tools/share

# A snapshot is only for this machine's architecture, so it needs no cross compiler.
builds:
  - &amd64
    id: amd64
    main: ./cmd/claude-flow
    binary: claude-flow
    targets: [linux_amd64_v1]
    skip: '{{ and .IsSnapshot (ne .Runtime.Goarch "amd64") }}'
    env: [CGO_ENABLED=1, 'CC={{ if ne .Runtime.Goarch .Arch }}{{ if eq .Arch "arm64" }}aarch64{{ else }}x86_64{{ end }}-linux-gnu-{{ end }}gcc']
    flags: [-trimpath, -buildvcs=true] # Go records the tag, and internal/version reads it
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - &arm64
    <<: *amd64
    id: arm64
    targets: [linux_arm64_v8.0]
    skip: '{{ and .IsSnapshot (ne .Runtime.Goarch "arm64") }}'
  - {<<: *amd64, id: fleet-amd64, main: ./cmd/claude-flow-fleet, binary: claude-flow-fleet}
  - {<<: *arm64, id: fleet-arm64, main: ./cmd/claude-flow-fleet, binary: claude-flow-fleet}

archives:
  - wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - docs
      - examples
      - {src: deploy/systemd, dst: systemd}
      - {src: .tools/share/completions, dst: completions}
      - {src: .tools/share/man1, dst: man1}

nfpms:
  - formats: [deb]
    file_name_template: "{{ .PackageName }}_{{ .Version }}_{{ .Arch }}"
    maintainer: Claudeflow maintainers <maintainers@users.noreply.claudeflow.example>
    homepage: https://github.com/claudeflow/claude-flow
    license: MIT
    section: devel
    description: |-
      runs coding agents on a durable task graph
      It checks their work itself, gives them a shared memory, and offers all of
      it as MCP tools.
    dependencies: ["libc6 (>= 2.34)"]
    recommends: [ca-certificates, git]
    contents:
      - {src: deploy/systemd, dst: /usr/lib/systemd}
      - {src: .tools/share/man1, dst: /usr/share/man/man1}
      - {src: claude-flow.1.gz, dst: /usr/share/man/man1/claude-flow-fleet.1.gz, type: symlink}
      - {src: .tools/share/completions/claude-flow.bash, dst: /usr/share/bash-completion/completions/claude-flow}
      - {src: .tools/share/completions/claude-flow.zsh, dst: /usr/share/zsh/vendor-completions/_claude-flow}
      - {src: .tools/share/completions/claude-flow.fish, dst: /usr/share/fish/vendor_completions.d/claude-flow.fish}
      - {src: LICENSE, dst: /usr/share/doc/claude-flow/copyright}
      - {src: README.md, dst: /usr/share/doc/claude-flow/README.md}
      - {src: docs, dst: /usr/share/doc/claude-flow/docs}
      - {src: examples, dst: /usr/share/doc/claude-flow/examples}

snapshot:
  version_template: "{{ incpatch .Version }}-snapshot.{{ .Timestamp }}"

checksum:
  name_template: checksums.txt

release:
  draft: true
  prerelease: auto
