# Fixes the bug, and turns claude-flow's settings into a link to an ordinary file with the same text.
fix
mkdir docs
mv claude-flow.config.json docs/example.json
ln -s docs/example.json claude-flow.config.json
