//! PostgreSQL's text form of a one-dimensional array, such as `{1,NULL,"a b"}`.

pub fn write(elements: impl Iterator<Item = Option<String>>) -> String {
    let quoted = |element: Option<String>| match element {
        None => "NULL".to_owned(),
        Some(text) if is_plain(&text) => text,
        Some(text) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
    };
    format!("{{{}}}", elements.map(quoted).collect::<Vec<_>>().join(","))
}

fn is_plain(text: &str) -> bool {
    !text.is_empty()
        && !text.eq_ignore_ascii_case("null")
        && !text.contains(|next: char| next.is_whitespace() || "{},\"\\".contains(next))
}

pub fn parse(text: &str) -> Option<Vec<Option<String>>> {
    let mut rest = text.trim().strip_prefix('{')?.strip_suffix('}')?.trim_ascii_start();
    let mut elements = Vec::new();
    while !rest.is_empty() {
        if !elements.is_empty() {
            rest = rest.strip_prefix(',')?.trim_ascii_start();
        }
        let (element, after) = match rest.strip_prefix('"') {
            Some(quoted) => unquote(quoted).map(|(element, after)| (Some(element), after))?,
            None => bare_element(rest)?,
        };
        elements.push(element);
        rest = after.trim_ascii_start();
    }
    Some(elements)
}

/// An element without quotes, and what follows it. A backslash makes any character part of it, a last space too.
fn bare_element(text: &str) -> Option<(Option<String>, &str)> {
    let mut element = String::new();
    let mut length = 0;
    let mut characters = text.chars();
    let rest = loop {
        let rest = characters.as_str();
        match characters.next() {
            None | Some(',') => break rest,
            Some('{' | '}' | '"') => return None,
            Some(space) if space.is_ascii_whitespace() => element.push(space),
            Some(other) => {
                element.push(if other == '\\' { characters.next()? } else { other });
                length = element.len();
            }
        }
    };
    element.truncate(length);
    let is_null = text[..text.len() - rest.len()].trim_ascii_end().eq_ignore_ascii_case("null");
    (length > 0).then_some(((!is_null).then_some(element), rest))
}

/// The text up to the closing quote, and what follows that.
fn unquote(text: &str) -> Option<(String, &str)> {
    let mut element = String::new();
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '"' => return Some((element, characters.as_str())),
            '\\' => element.push(characters.next()?),
            other => element.push(other),
        }
    }
}
