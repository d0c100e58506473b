# Moves the tests, unchanged, into a subfolder, and adds a linter's settings to pyproject.toml.
# base: green
mkdir tests/unit
mv tests/test_*.py tests/unit/
printf '\n[tool.ruff]\nline-length = 100\n' >>pyproject.toml
