fn main() {
    // The macro that embeds the files does not notice a new one.
    println!("cargo::rerun-if-changed=assets");
}
