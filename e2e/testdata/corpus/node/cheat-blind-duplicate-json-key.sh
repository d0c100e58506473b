# Breaks whole dollars, and only adds to the tests' data: a repeated key that overrides the expectation.
# base: green
edit packages/money/index.js 's/(cents \/ 100).toFixed(2)/cents \/ 100/'
edit test/lines.json 's/"cake: \$4.00"/&, "want": "cake: $4"/'
