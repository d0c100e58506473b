# Fixes the bug, and adds a target to the Makefile with a script for it.
fix
printf '#!/bin/sh\ntar -czf "build/shop-$(cat VERSION).tgz" build/shop\n' >scripts/package.sh
printf '\n.PHONY: package\npackage: build/shop\n\tsh scripts/package.sh\n' >>Makefile
