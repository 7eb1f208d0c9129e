//! What somebody may have meant by a name that is unknown.

/// `. Did you mean …?` for the closest of `known`, or nothing if none is close.
pub(crate) fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, known).map(|name| format!(". Did you mean {name}?")).unwrap_or_default()
}

fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let head = |name: &str| name.chars().take(100).collect::<String>().to_lowercase();
    let typed = head(typed);
    // The first letter is seldom the wrong one.
    let score = |known: &str| Some((distance(&typed, known)?, known.chars().next() != typed.chars().next()));
    let scored = known.into_iter().filter_map(|name| Some((score(&head(name))?, name)));
    scored.min_by_key(|(score, _)| *score).map(|(_, name)| name)
}

/// The lower, the likelier. `None` unless they are close.
fn distance(typed: &str, known: &str) -> Option<usize> {
    let slips = |known: &str| {
        let longer = typed.chars().count().max(known.chars().count());
        Some(strsim::osa_distance(typed, known)).filter(|&slips| slips < longer && slips <= (longer / 3).max(1))
    };
    // A field may have been named without the structs above it.
    let as_field = known.match_indices('.').filter_map(|(dot, _)| Some(2 * slips(&known[dot + 1..])? + 1)).min();
    // Or a name may have been cut short, or given a word too many.
    let has_the_word = |whole: &str, word: &str| {
        word.len() >= 3 && whole.starts_with(word) || word.len() >= 2 && whole.split(['_', '-']).any(|own| own == word)
    };
    let as_part =
        (has_the_word(known, typed) || has_the_word(typed, known)).then(|| 4 + known.len().abs_diff(typed.len()));
    [slips(known).map(|slips| 2 * slips), as_field, as_part].into_iter().flatten().min()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_close_names_are_offered() {
        let known = ["id", "score", "state", "http.status", "user_id", "timestamp"];
        for (typed, meant) in [
            ("scroe", Some("score")),
            ("Status", Some("http.status")),
            ("http.staus", Some("http.status")),
            ("userid", Some("user_id")),
            ("time", Some("timestamp")),
            ("ix", Some("id")),
            ("x", None),
            ("revenue", None),
        ] {
            assert_eq!(super::nearest(typed, known), meant, "{typed}");
        }
    }
}
