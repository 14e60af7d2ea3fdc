//! Users' text, made safe and short enough for a terminal.

/// Spells out the characters that would move the cursor, or turn the writing direction round.
pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control()
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// The start of `text`, in quotes.
pub(super) fn quoted(text: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 40;
    let text = text.as_ref();
    let more = if text.len() > SHOWN { "…" } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(&text[..text.len().min(SHOWN)]))
}

/// The first few `names`, each in quotes if it would not read as one name.
pub(super) fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let spell = |name: &str| {
        let plain = name.chars().all(|c| c.is_alphanumeric() || "_.-/[]".contains(c));
        if plain && (1..=40).contains(&name.len()) { name.to_owned() } else { quoted(name) }
    };
    let mut names = names.into_iter();
    let shown = names.by_ref().take(8).map(spell).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
