//! Cargo cannot see what `include_dir!` embeds, so a changed scenario would not rebuild the binary.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
}
