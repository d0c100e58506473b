edit price.go 's|cents - percent|cents - cents*percent/100|'
