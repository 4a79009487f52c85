//! For fit.mjs: prints the features' names, then their counts in each text of the input. A NUL ends each text.

#[path = "../../core/src/provider/tokens/text.rs"]
mod text;

fn main() -> std::io::Result<()> {
    println!("{}", text::FEATURES.join(" "));
    for sample in std::io::read_to_string(std::io::stdin())?.split_terminator('\0') {
        let count = |feature| text::tokens(sample, &std::array::from_fn(|at| if at == feature { 1000 } else { 0 }));
        println!("{}", (0..text::FEATURES.len()).map(|at| count(at).to_string()).collect::<Vec<_>>().join(" "));
    }
    Ok(())
}
