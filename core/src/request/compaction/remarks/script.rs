//! Measures of text that mean about the same in every script.

/// Whether the character is of a script in which spaces do not mark off the words, or their endings.
pub fn is_unspaced(character: char) -> bool {
    matches!(
        character,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{d7ff}'
    )
}

/// About how many letters the same would take in English.
pub fn length(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    text.chars().map(|character| if character >= '\u{3040}' { 2 } else { 1 }).sum()
}

/// Whether the text has letters that code and logs do not.
pub fn has_foreign_letters(text: &str) -> bool {
    !text.is_ascii() && text.contains(|character: char| !character.is_ascii() && character.is_alphabetic())
}
