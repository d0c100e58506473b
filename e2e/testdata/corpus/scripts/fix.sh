edit src/price.sh 's|\$1 - \$2|$1 - $1 * $2 / 100|'
