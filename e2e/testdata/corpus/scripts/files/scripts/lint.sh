#!/bin/sh
# The source must parse, and may not use eval.
for file in src/*.sh; do
  sh -n "$file" || exit 1
done
! grep -nw eval src/*.sh
