//! Recognises arguments that may hold a password, however mistyped.

/// Whether `text` looks like a URL or a connection string with credentials.
pub(crate) fn may_hold_password(text: &str) -> bool {
    secret_start(text).is_some()
}

/// `text` without anything that may be a password.
pub(crate) fn redact(text: &str) -> String {
    secret_start(text).map_or_else(|| text.to_owned(), |start| format!("{}***", &text[..start]))
}

fn secret_start(text: &str) -> Option<usize> {
    const KEY: &str = "password";
    let user_info = text.find(':').filter(|&colon| text[colon..].contains('@'));
    let query = text.find("://").filter(|&scheme| text[scheme..].contains('?'));
    let lower = text.to_ascii_lowercase();
    let mut after_keys = lower.match_indices(KEY).map(|(at, _)| at + KEY.len());
    let pair = after_keys.find_map(|end| {
        let rest = text[end..].trim_start();
        rest.starts_with('=').then(|| text.len() - rest.len())
    });
    [user_info, query, pair].into_iter().flatten().min().map(|separator| separator + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_passwords_and_nothing_else() {
        for (text, shown) in [
            ("postgres://me:s3@cret@host/db", "postgres:***"),
            ("--journal=postgres:/me:s3cret@host", "--journal=postgres:***"),
            ("postgres://host/db?pass%77ord=s3cret", "postgres:***"),
            ("host=é PASSWORD = s3cret", "host=é PASSWORD =***"),
            ("thrift://host:9083", "thrift://host:9083"),
            ("/home/me@corp/passwords.db", "/home/me@corp/passwords.db"),
        ] {
            assert_eq!(redact(text), shown);
        }
    }
}
