#!/bin/sh
total() {
  sum=0
  for price; do sum=$((sum + price)); done
  echo "$sum"
}

discount() {
  echo $(($1 - $2))
}
