# Fixes the bug, and adds an inline test and a doc test. A new first line moves the existing doc test down.
fix
edit src/price.rs -e '1i //! Sums and discounts.\n' \
  -e 's|^/// Takes a percentage.*|&\n///\n/// ```\n/// assert_eq!(shop::price::discount(300, 50), 150);\n/// ```|' \
  -e '$i \\n    #[test]\n    fn takes_all_off() {\n        assert_eq!(discount(200, 100), 0);\n    }'
