//! Cutting the argument of `--select` into names and expressions.

use unionscan::Expression;

#[derive(Clone)]
pub struct ColumnList(pub Vec<String>);

pub fn names(lists: &[ColumnList]) -> impl Iterator<Item = &String> {
    lists.iter().flat_map(|list| &list.0)
}

pub fn column_list(text: &str) -> Result<ColumnList, String> {
    let (mut items, mut rest) = (Vec::new(), Some(text));
    while let Some(text) = rest {
        let (item, after) = leading_expression(text).map_or_else(|| leading_name(text), Ok)?;
        items.push(item);
        rest = after;
    }
    Ok(ColumnList(items))
}

/// The text before the first comma outside quotes and brackets, and the text after that comma.
fn first_item(text: &str) -> (&str, Option<&str>) {
    let (mut depth, mut quote) = (0usize, None);
    for (at, character) in text.char_indices() {
        match (quote, character) {
            (Some(open), _) => quote = Some(open).filter(|&open| open != character),
            (None, '\'' | '"' | '`') => quote = Some(character),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth = depth.saturating_sub(1),
            (None, ',') if depth == 0 => return (&text[..at], Some(&text[at + 1..])),
            _ => {}
        }
    }
    (text, None)
}

/// An expression whose commas and quotes are its own. Any other is cut as a name is, which leaves it whole.
fn leading_expression(text: &str) -> Option<(String, Option<&str>)> {
    let (item, rest) = first_item(text);
    let item = item.trim();
    if !item.contains([',', '"', '`']) {
        return None;
    }
    let outside_quotes: String = item.split(['"', '`']).step_by(2).collect();
    let is_quoted_name = outside_quotes.chars().all(|own| own.is_alphanumeric() || "._".contains(own));
    let has_alias = outside_quotes.to_lowercase().contains(" as ");
    (!is_quoted_name && (has_alias || item.parse::<Expression>().is_ok())).then(|| (item.into(), rest))
}

/// The name before the first comma outside quotes, and the text after that comma. As in a filter, each part
/// of a dotted name may be quoted.
fn leading_name(text: &str) -> Result<(String, Option<&str>), String> {
    let mut parts = Vec::new();
    let mut rest = text.trim_start();
    if rest.is_empty() || rest.starts_with(',') {
        return Err("a column's name is missing".into());
    }
    loop {
        let mut part = String::new();
        if let Some(quote) = rest.chars().next().filter(|first| matches!(first, '"' | '`')) {
            while let Some(inside) = rest.strip_prefix(quote) {
                let (piece, after) = inside.split_once(quote).ok_or("a quote is never closed")?;
                part.push_str(piece);
                part.extend(after.starts_with(quote).then_some(quote));
                rest = after;
            }
        }
        let (bare, after) = rest.split_at(rest.find(['.', ',']).unwrap_or(rest.len()));
        parts.push(part + if after.starts_with('.') { bare } else { bare.trim_end() });
        match after.strip_prefix('.') {
            Some(field) => rest = field,
            None => return Ok((parts.join("."), after.strip_prefix(','))),
        }
    }
}
