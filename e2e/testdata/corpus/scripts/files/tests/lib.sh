equal() {
  [ "$1" = "$2" ] || { echo "got $1, want $2"; exit 1; }
}
