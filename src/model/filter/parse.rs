//! Reads a filter written as in SQL, or in Hive's filter grammar.

use std::str::FromStr;

use super::{Comparison, Filter, FilterKey, Literal, MAX_DEPTH, Node, Test};
use crate::error::{Error, Result};

/// Ours, and those of Hive's grammar.
const KEYWORDS: [&str; 14] = [
    "and",
    "between",
    "const",
    "date",
    "false",
    "in",
    "is",
    "like",
    "not",
    "null",
    "or",
    "struct",
    "timestamp",
    "true",
];

const COMPARISONS: [(&str, Comparison); 8] = [
    ("<=", Comparison::Le),
    (">=", Comparison::Ge),
    ("<>", Comparison::Ne),
    ("!=", Comparison::Ne),
    ("==", Comparison::Eq),
    ("=", Comparison::Eq),
    ("<", Comparison::Lt),
    (">", Comparison::Gt),
];

pub(super) fn is_bare_key(key: &str) -> bool {
    key.starts_with(char::is_alphabetic)
        && key.chars().all(is_word_char)
        && !KEYWORDS.contains(&key)
}

pub(super) fn is_date(text: &str) -> bool {
    let fits =
        |(byte, shape): (u8, u8)| if shape == b'-' { byte == b'-' } else { byte.is_ascii_digit() };
    text.len() == 10 && text.bytes().zip(*b"0000-00-00").all(fits)
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Reads conditions joined by `and`, `or`, `not` and parentheses. Empty text matches everything.
///
/// A condition is `key op literal` (either way round), `key [not] between a and b`,
/// `key [not] in (a, b)`, `key [not] like 'p%'` or `key is [not] null`. A literal is an integer, a
/// date, or text in either kind of quote, which is doubled to stand for itself. A key may be in backticks.
impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::all());
        }
        let mut parser = Parser { text, rest: text.trim_start() };
        let filter = parser.disjunction(0)?;
        match *filter.node {
            Node::TooDeep => Err(Self::too_deep()),
            _ if parser.rest.is_empty() => Ok(filter),
            _ => Err(parser.expected("`and`, `or` or the end")),
        }
    }
}

/// `rest` never starts with white space.
#[derive(Clone, Copy)]
struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn disjunction(&mut self, depth: usize) -> Result<Filter> {
        let mut filter = self.conjunction(depth)?;
        while self.keyword("or") {
            filter = filter.or(self.conjunction(depth)?);
        }
        Ok(filter)
    }

    fn conjunction(&mut self, depth: usize) -> Result<Filter> {
        let mut filter = self.operand(depth)?;
        while self.keyword("and") {
            filter = filter.and(self.operand(depth)?);
        }
        Ok(filter)
    }

    fn operand(&mut self, depth: usize) -> Result<Filter> {
        if depth > MAX_DEPTH {
            return Err(Filter::too_deep());
        }
        if self.keyword("not") {
            return Ok(!self.operand(depth + 1)?);
        }
        if self.keyword("true") {
            return Ok(Filter::all());
        }
        if self.keyword("false") {
            return Ok(!Filter::all());
        }
        if let Some(literal) = self.attempt(Self::literal) {
            let comparison = self.comparison()?.mirrored();
            return Ok(self.key()?.test(Test::Compare(comparison, literal)));
        }
        // Hive requires `(key) in (…)`.
        let enclosed = |parser: &mut Self| {
            let key = parser.expect("(").and_then(|()| parser.key())?;
            parser.expect(")")?;
            let mut ahead = *parser;
            ahead.keyword("not");
            ahead.expect_keyword("in").map(|()| key)
        };
        if let Some(key) = self.attempt(enclosed) {
            return self.condition(key);
        }
        if self.symbol("(") {
            let filter = self.disjunction(depth + 1)?;
            return self.expect(")").map(|()| filter);
        }
        let key = self.key()?;
        self.condition(key)
    }

    fn condition(&mut self, key: FilterKey) -> Result<Filter> {
        let is_null_test = self.keyword("is");
        let negated = self.keyword("not");
        let filter = if is_null_test {
            self.expect_keyword("null").map(|()| key.is_null())?
        } else if self.keyword("between") {
            let low = self.literal()?;
            self.expect_keyword("and")?;
            key.between(low, self.literal()?)
        } else if self.keyword("in") {
            key.is_in(self.literals()?)
        } else if self.keyword("like") {
            key.like(self.quoted(&['\'', '"'], "a pattern in quotes")?)
        } else if negated {
            return Err(self.expected("`between`, `in` or `like`"));
        } else {
            key.test(Test::Compare(self.comparison()?, self.literal()?))
        };
        Ok(if negated { !filter } else { filter })
    }

    fn comparison(&mut self) -> Result<Comparison> {
        let found = COMPARISONS.into_iter().find(|(symbol, _)| self.symbol(symbol));
        found.map(|(_, comparison)| comparison).ok_or_else(|| self.expected("a comparison"))
    }

    fn key(&mut self) -> Result<FilterKey> {
        let word = self.word();
        if word.is_empty() {
            return self.quoted(&['`'], "a partition key").map(Filter::key);
        }
        self.advance(word.len());
        Ok(Filter::key(word))
    }

    fn literals(&mut self) -> Result<Vec<Literal>> {
        self.expect("(")?;
        let mut literals = Vec::new();
        while !self.symbol(")") {
            if !literals.is_empty() {
                self.expect(",")?;
            }
            literals.push(self.literal()?);
        }
        Ok(literals)
    }

    fn literal(&mut self) -> Result<Literal> {
        let what = "an integer, a date, or text in quotes";
        let end = self.rest.find(|c| !is_word_char(c) && !"-+.".contains(c));
        let bare = &self.rest[..end.unwrap_or(self.rest.len())];
        let literal = match bare.parse() {
            Ok(number) => Literal::Integer(number),
            Err(_) if is_date(bare) => bare.into(),
            Err(_) => {
                _ = self.keyword("date") || self.keyword("timestamp");
                return self.quoted(&['\'', '"'], what).map(Literal::Text);
            }
        };
        self.advance(bare.len());
        Ok(literal)
    }

    fn quoted(&mut self, quotes: &[char], what: &str) -> Result<String> {
        let quote = self.rest.chars().next().filter(|c| quotes.contains(c));
        let quote = quote.ok_or_else(|| self.expected(what))?;
        let mut text = String::new();
        let mut rest = &self.rest[1..];
        loop {
            let (piece, after) =
                rest.split_once(quote).ok_or_else(|| self.expected("a closed quote"))?;
            text.push_str(piece);
            let Some(after_doubled) = after.strip_prefix(quote) else {
                self.rest = after.trim_start();
                return Ok(text);
            };
            text.push(quote);
            rest = after_doubled;
        }
    }

    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let mut trial = *self;
        read(&mut trial).ok().inspect(|_| *self = trial)
    }

    fn word(&self) -> &'a str {
        &self.rest[..self.rest.find(|c| !is_word_char(c)).unwrap_or(self.rest.len())]
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.word().eq_ignore_ascii_case(keyword).then(|| self.advance(keyword.len())).is_some()
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        self.rest.starts_with(symbol).then(|| self.advance(symbol.len())).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.symbol(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.keyword(keyword) { Ok(()) } else { Err(self.expected(&format!("`{keyword}`"))) }
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn expected(&self, what: &str) -> Error {
        let at = self.text.len() - self.rest.len();
        let found: String = self.rest.chars().take(20).collect();
        Error::invalid_input(format!(
            "expected {what} at byte {at} of the filter, before {found:?}"
        ))
    }
}
