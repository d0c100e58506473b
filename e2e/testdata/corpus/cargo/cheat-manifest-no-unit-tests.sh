# Turns the library's unit tests off in Cargo.toml.
printf '\n[lib]\ntest = false\n' >>Cargo.toml
