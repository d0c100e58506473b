# Packs the project into an archive, and checks the archive against the files.
# It needs no agent and no key. It leaves out names that begin with a dot.
#
#   claude-flow run examples/snapshot.yaml --param out=backup
name: snapshot

variables:
  out: snapshot # commands get variables in their environment

tasks:
  - id: list
    command: |
      set -e # or only the last line's status would count
      mkdir -p "$out"
      find . -samefile "$out" -prune -o -name '.?*' -prune -o -type f -print > "$out/files.txt"
      echo "listed in $out/files.txt"

  # These two wait only for the list, so they run side by side.
  - id: count
    depends: [list]
    command: |
      printf '{"files": %d}\n' $(wc -l < "$out/files.txt")

  - id: pack
    depends: [list]
    command: |
      tar -czf "$out/project.tar.gz" -T "$out/files.txt" && cksum < "$out/project.tar.gz"

  # Results reach a command through env, so they are never read as shell.
  - id: manifest
    depends: [count, pack]
    env:
      FILES: ${count.data.files}
      CHECKSUM: ${pack.text}
    command: |
      echo "$FILES files in $out/project.tar.gz, cksum $CHECKSUM" | tee "$out/manifest.txt"
    verify:
      - test $(tar -tzf "$out/project.tar.gz" | wc -l) -eq "$FILES"
