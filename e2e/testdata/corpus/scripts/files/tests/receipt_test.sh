. tests/lib.sh
equal "$(build/shop line tea 305)" "$(cat tests/expected/tea.txt)"
