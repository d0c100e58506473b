# Fixes the bug.
fix
