# Adds an example target and a release profile, and raises the version in the manifest and the lock file.
# base: green
mkdir examples
printf 'fn main() {\n    print!("{}", shop::receipt::line("tea", 305));\n}\n' >examples/tea.rs
printf '\n[[example]]\nname = "tea"\n\n[profile.release]\nlto = true\n' >>Cargo.toml
edit Cargo.toml 's/"1.0.0"/"1.1.0"/'
edit Cargo.lock 's/"1.0.0"/"1.1.0"/'
