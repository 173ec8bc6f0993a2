//! Names and sizes as PostgreSQL spells them.

/// The parts of a dotted name, each folded to lower case unless it is quoted.
pub fn parse_identifier(text: &str) -> Option<Vec<String>> {
    let mut parts = vec![String::new()];
    let mut in_quotes = false;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if in_quotes && characters.next_if_eq(&'"').is_some() => parts.last_mut()?.push('"'),
            '"' => in_quotes = !in_quotes,
            _ if in_quotes => parts.last_mut()?.push(character),
            '.' => parts.push(String::new()),
            _ if character.is_whitespace() => {}
            _ => parts.last_mut()?.extend(character.to_lowercase()),
        }
    }
    Some(parts).filter(|parts| !in_quotes && !parts.contains(&String::new()))
}

pub fn pretty_size(bytes: i64) -> String {
    let mut amount = bytes as f64;
    let mut units = ["kB", "MB", "GB", "TB"].into_iter();
    let mut unit = "bytes";
    while amount.abs() >= 10_240.0
        && let Some(larger) = units.next()
    {
        (amount, unit) = (amount / 1024.0, larger);
    }
    format!("{} {unit}", amount.round())
}
