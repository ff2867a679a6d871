use std::fmt;

use serde::{Deserialize, Serialize};

/// A pattern for listings: `*` is any run of characters, and `|` separates alternatives.
///
/// Letter case is ignored. Every other character matches only itself, a dot included.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct NamePattern(String);

impl NamePattern {
    /// Takes any text as a pattern.
    pub fn new(pattern: impl AsRef<str>) -> Self {
        Self(pattern.as_ref().trim().to_lowercase())
    }

    /// Whether the whole of `name` matches.
    pub fn matches(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.0.split('|').any(|alternative| matches_alternative(alternative.trim(), &name))
    }

    /// A pattern that matches at least the same names on a server, which reads it as a regular expression.
    pub(crate) fn widened_for_server(&self) -> String {
        let mut widened = String::new();
        for c in self.0.chars() {
            if c.is_ascii_alphanumeric() || c == '_' || c == '|' {
                widened.push(c);
            } else if !widened.ends_with('*') {
                widened.push('*');
            }
        }
        if widened.split('|').any(str::is_empty) { "*".to_owned() } else { widened }
    }
}

fn matches_alternative(pattern: &str, name: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(prefix).and_then(|name| name.strip_suffix(suffix));
    let mut pieces = middle.split('*');
    between
        .and_then(|name| pieces.try_fold(name, |name, piece| Some(name.split_once(piece)?.1)))
        .is_some()
}

impl From<&str> for NamePattern {
    fn from(pattern: &str) -> Self {
        Self::new(pattern)
    }
}

impl From<String> for NamePattern {
    fn from(pattern: String) -> Self {
        Self::new(pattern)
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_star_and_bar_are_syntax() {
        for (pattern, name, expected) in [
            ("EXT*", "ext1", true),
            ("a|*b*c", "xbyc", true),
            ("a*a", "a", false),
            ("ext.", "ext1", false),
            ("ext.", "ext.", true),
            ("ext_", "ext1", false),
            ("", "a", false),
        ] {
            assert_eq!(NamePattern::new(pattern).matches(name), expected, "{pattern} {name}");
        }
    }

    #[test]
    fn the_server_sees_no_regular_expression() {
        assert_eq!(NamePattern::new("a.(b|c%*").widened_for_server(), "a*b|c*");
    }
}
