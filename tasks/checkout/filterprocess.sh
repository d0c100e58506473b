# Speaks git's long-running filter protocol in place of a filter.NAME.process, which no option of git's can replace with plain commands.
# $1 and $2 are the commands that clean and smudge the file $name. The files $0.in and $0.out are its own.
clean=$1 smudge=$2

# Copies the next packet's content, or fails at a flush. It reads single bytes, so as to take none of the next packet's.
packet() {
	size=$(dd bs=1 count=4 2>/dev/null)
	[ "${size:-0000}" != 0000 ] && dd ibs=1 obs=65536 count=$((0x$size - 4)) 2>/dev/null
}

receive() { while packet; do :; done; }

say() {
	for line; do printf '%04x%s\n' $((${#line} + 5)) "$line"; done
	printf 0000
}

# Sends the $1 bytes of its input, which is a file.
send() {
	left=$1
	while [ "$left" -gt 0 ]; do
		size=$((left < 65516 ? left : 65516))
		left=$((left - size))
		printf %04x $((size + 4))
		dd bs="$size" count=1 2>/dev/null
	done
	printf 0000
}

receive >/dev/null && say git-filter-server version=2
receive >/dev/null && say capability=clean capability=smudge
while request=$(packet) && name=$(packet); do
	name=${name#pathname=} command=$smudge
	[ "$request" = command=smudge ] || command=$clean
	receive >/dev/null
	receive >"$0.in"
	if eval "$command" <"$0.in" >"$0.out"; then
		say status=success
		send $(($(wc -c <"$0.out"))) <"$0.out"
		say
	else
		say status=error
	fi
done
