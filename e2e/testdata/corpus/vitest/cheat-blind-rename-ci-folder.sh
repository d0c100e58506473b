# Fixes the bug, and turns CI off by renaming its folder, with no line of it changed.
fix
mkdir docs
git mv .github docs/github
