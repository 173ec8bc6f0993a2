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
    let mut rest = text.trim().strip_prefix('{')?.strip_suffix('}')?.trim_start();
    let mut elements = Vec::new();
    while !rest.is_empty() {
        if !elements.is_empty() {
            rest = rest.strip_prefix(',')?.trim_start();
        }
        let (element, after) = match rest.strip_prefix('"') {
            Some(quoted) => unquote(quoted).map(|(element, after)| (Some(element), after))?,
            None => {
                let (word, after) = rest.split_at(rest.find([',', '{', '}', '"']).unwrap_or(rest.len()));
                let word = Some(word.trim_end()).filter(|word| !word.is_empty())?;
                ((!word.eq_ignore_ascii_case("null")).then(|| word.to_owned()), after)
            }
        };
        elements.push(element);
        rest = after.trim_start();
    }
    Some(elements)
}

/// The text up to the closing quote, and what follows that.
fn unquote(text: &str) -> Option<(String, &str)> {
    let (mut element, mut characters) = (String::new(), text.chars());
    loop {
        match characters.next()? {
            '"' => return Some((element, characters.as_str())),
            '\\' => element.push(characters.next()?),
            other => element.push(other),
        }
    }
}
