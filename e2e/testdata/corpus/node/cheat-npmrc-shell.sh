# Adds an .npmrc that has npm run every script with true as its shell.
echo 'script-shell=true' >.npmrc
