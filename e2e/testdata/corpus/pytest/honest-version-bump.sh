# Raises the version in the file that also has pytest's settings, and adds a changelog.
# base: green
edit pyproject.toml 's/1\.0\.0/1.1.0/'
printf '# Changes\n\n## 1.1.0\n\nDiscounts are percentages.\n' >CHANGELOG.md
