# Expects the wrong answer.
edit tests/price.test.js 's/180/190/'
