//! Which words are forms of one another: by rule in English, and by their beginnings in any language.

/// Words that say nothing of what a question is about.
const COMMON: &str = "a about after again all also am an and any are as at be because been before being both but by \
    can could d did didn do does doesn doing don each for from had has have having he her here hers herself him himself \
    his how i if in into is isn it its just ll m many me might much my myself of on or our ours re s shall she should \
    so some such t than that the their theirs them then there these they this those to too us ve very was wasn we were \
    what when where which while who whom whose why will with would you your yours";

/// The stems of words that more often frame a question than give its subject: "what kind of", "did I mention".
const FRAMING: &str = "ask discuss kind ment rememb say sort talk tell type";

/// Each form that no rule gives, after the word that it is a form of.
const IRREGULAR: &str = "become:became begin:began begin:begun break:broke break:broken bring:brought build:built \
    buy:bought catch:caught child:children choose:chose choose:chosen come:came die:dying draw:drew draw:drawn \
    drink:drank drive:drove drive:driven eat:ate eat:eaten fall:fell feed:fed feel:felt fight:fought find:found \
    fly:flew foot:feet forget:forgot forget:forgotten get:got get:gotten give:gave give:given go:goes go:went go:gone \
    grow:grew grow:grown hear:heard hide:hid hide:hidden hold:held keep:kept know:knew know:known lead:led \
    learn:learnt leave:left lose:lost make:made man:men mean:meant meet:met pay:paid person:people ride:rode run:ran \
    say:said see:saw see:seen sell:sold send:sent shoot:shot show:shown sing:sang sit:sat sleep:slept speak:spoke \
    speak:spoken spend:spent stand:stood swim:swam take:took take:taken teach:taught tell:told think:thought \
    throw:threw throw:thrown understand:understood use:used use:using wear:wore win:won woman:women write:wrote \
    write:written";

/// Endings that make one word of another, with what takes their place and the syllables that must stand before them.
/// They are tried in this order, so a word may lose several.
const ENDINGS: &str = "ness::1 ly::2 ful::1 ational:ate:1 ization:ize:1 isation:ize:1 ation:ate:1 ator:ate:1 \
    bility:ble:1 ity::2 ical:ic:1 al::2 ment::2 ance::2 ence::2 ant::2 ent::2 able::2 ible::2 ive::2 ize::2 ise::2 \
    ism::2 ist::2 ous::2 ate::2 tion:t:1 ssion:ss:1 ic::2 er::2";

/// The letters of the endings that a root of only four may have.
const LIGHT: &[u8] = b"aeioun";

pub fn is_common(word: &[u8]) -> bool {
    is_among(COMMON, word)
}

pub fn is_framing(stem: &[u8]) -> bool {
    is_among(FRAMING, stem)
}

fn is_among(list: &str, word: &[u8]) -> bool {
    list.split(' ').any(|own| own.as_bytes() == word)
}

/// Each irregular form, and its word.
pub fn irregular() -> impl Iterator<Item = (&'static [u8], &'static [u8])> {
    IRREGULAR.split(' ').filter_map(|pair| pair.split_once(':')).map(|(word, form)| (form.as_bytes(), word.as_bytes()))
}

/// What the forms of a word in small letters have in common, after Porter. Irregular forms are left to the caller.
pub fn stem(word: &[u8]) -> Vec<u8> {
    let mut stem = word.to_vec();
    if word.len() <= 3 || !word.iter().all(u8::is_ascii_lowercase) {
        return stem;
    }
    drop_inflection(&mut stem);
    for rule in ENDINGS.split(' ').filter(|_| word.len() > 5) {
        let Some((ending, [replacement @ .., b':', least])) = rule.split_once(':').map(|(a, b)| (a, b.as_bytes()))
        else {
            continue;
        };
        if let Some(root) = stem.strip_suffix(ending.as_bytes())
            && syllables(root) >= usize::from(least - b'0')
        {
            stem = [root, replacement].concat();
        }
    }
    match &mut stem[..] {
        [root @ .., b'e'] if root.len() > 2 && syllables(root) > 0 && !is_short(root) => drop(stem.pop()),
        [root @ .., b'l', b'l'] if syllables(root) > 0 => drop(stem.pop()),
        [_, _, _, .., last @ b'y'] => *last = b'i',
        // `tries` and `tried`.
        [_, _, last @ b'i'] if word[2] == b'i' && word[3] == b'e' => *last = b'y',
        _ => {}
    }
    stem
}

fn drop_inflection(stem: &mut Vec<u8>) {
    let cut = match stem[..] {
        [_, _, .., b'i', b'e', b's' | b'd'] => 2,
        [.., b'x' | b's', b'e', b's'] if !stem.ends_with(b"ses") || stem.ends_with(b"sses") => 2,
        [.., b's' | b'u', b's'] | [.., b's', b'i', b's'] | [.., b'e', b'e', b'd'] => 0,
        [.., b's'] | [_, b'i', b'e', b'd'] => 1,
        _ => 0,
    };
    stem.truncate(stem.len() - cut);
    let root = stem.strip_suffix(b"ing").or(stem.strip_suffix(b"ed").filter(|root| !root.ends_with(b"e")));
    let Some(root) = root.filter(|root| (0..root.len()).any(|at| is_vowel(root, at))) else { return };
    *stem = match root {
        [_, _, .., one, other] if one == other && !b"aeioulsz".contains(one) => root[..root.len() - 1].to_vec(),
        [.., b'a', b't'] | [.., b'i', b'z' | b's'] | [.., b'b', b'l'] if root.len() > 4 => [root, b"e"].concat(),
        _ if is_short(root) => [root, b"e"].concat(),
        _ => root.to_vec(),
    };
}

fn is_vowel(word: &[u8], at: usize) -> bool {
    let is_plain_vowel = |at: usize| b"aeiou".contains(&word[at]);
    is_plain_vowel(at) || (word[at] == b'y' && at > 0 && !is_plain_vowel(at - 1))
}

/// How often a consonant follows a vowel.
fn syllables(word: &[u8]) -> usize {
    (1..word.len()).filter(|&at| is_vowel(word, at - 1) && !is_vowel(word, at)).count()
}

/// Whether this is a root like `hop`, which is another word with an `e`.
fn is_short(root: &[u8]) -> bool {
    let [.., _, _, last] = root else { return false };
    let vowel = root.len() - 2;
    syllables(root) == 1
        && !is_vowel(root, vowel - 1)
        && is_vowel(root, vowel)
        && !is_vowel(root, vowel + 1)
        && !b"wxy".contains(last)
}

/// A beginning that `word` shares with every word that it [is akin](are_akin) to.
pub fn shared_beginning(word: &[u8]) -> &[u8] {
    if word.iter().any(u8::is_ascii_digit) {
        return word;
    }
    let letters = match word.iter().position(|byte| !byte.is_ascii()) {
        Some(..3) => 3,
        Some(3) => 4,
        _ if word.get(4).is_some_and(|byte| LIGHT.contains(byte)) => 4,
        _ => 5,
    };
    let mut starts = (0..word.len()).filter(|at| !matches!(word[*at], 0x80..=0xbf));
    &word[..starts.nth(letters).unwrap_or(word.len())]
}

/// Whether two words differ by no more than an ending might, in a language whose rules are not known.
pub fn are_akin(one: &[u8], other: &[u8]) -> bool {
    let letters = |bytes: &[u8]| bytes.iter().filter(|byte| !matches!(byte, 0x80..=0xbf)).count();
    let mut same = one.iter().zip(other).take_while(|(one, other)| one == other).count();
    same -= usize::from(same > 0 && one[same - 1] >= 0xc0);
    let (one, other, root) = (&one[same..], &other[same..], &one[..same]);
    let (least, most) = (letters(one).min(letters(other)), letters(one).max(letters(other)));
    let is_light = |ending: &[u8]| ending.iter().all(|byte| LIGHT.contains(byte));
    let is_a_number = [root, one, other].iter().any(|part| part.iter().any(u8::is_ascii_digit));
    !is_a_number
        && match letters(root) {
            6.. => least <= 2 && most <= 4,
            5 => least <= 1 && most <= 3,
            3 | 4 if !root.is_ascii() => most <= 2,
            4 => most <= 2 && is_light(one) && is_light(other),
            _ => false,
        }
}
