use proptest::prelude::*;

use super::*;
use crate::model::{Column, PartitionName};

fn keys() -> [Column; 2] {
    [Column::new("k", "string"), Column::new("n", "int")]
}

fn matching(filter: &str) -> String {
    let filter: Filter = filter.parse().unwrap();
    let all = [("B", "2"), ("a", "01"), ("a", "10"), ("ab", "-3"), ("o'x", "abc"), ("", "")];
    let matches = |(k, n): &(&str, &str)| filter.matches(&PartitionName::new([("k", k), ("n", n)]));
    all.into_iter().filter(matches).map(|(k, n)| format!("{k}/{n}")).collect::<Vec<_>>().join(" ")
}

#[test]
fn filters_mean_what_they_do_in_sql() {
    for (filter, expected) in [
        ("K = 'a'", "a/01 a/10"),
        ("'a' < k", "ab/-3 o'x/abc"),
        ("k = 'o''x' or k == \"B\"", "B/2 o'x/abc"),
        ("k = 'B' or k = 'a' and n = 1", "B/2 a/01"),
        ("n between -3 and 1", "a/01 ab/-3"),
        ("not n between -3 and 1", "B/2 a/10"),
        ("(n) in (1, 2)", "B/2 a/01"),
        ("n not in (1, 2)", "a/10 ab/-3"),
        ("k like 'a_'", "ab/-3"),
        ("k like 'a.*'", ""),
        ("k not like '%b'", "B/2 a/01 a/10 o'x/abc"),
        ("k is null", "/"),
        ("k in ('')", "/"),
        ("`k` is not null and k <> 'a'", "B/2 ab/-3 o'x/abc"),
        ("false", ""),
    ] {
        assert_eq!(matching(filter), expected, "{filter}");
    }
}

#[test]
fn malformed_filters_say_what_was_expected() {
    let deep = "(".repeat(100_000);
    for (filter, cause) in [
        ("k = 'a' junk", "or the end at byte 8"),
        ("k = 'b') or k = 'c'", "or the end"),
        ("k = a", "text in quotes"),
        ("n = 1.5", "an integer"),
        ("k = 'a", "closed quote"),
        (&deep, "64 levels"),
    ] {
        let error = filter.parse::<Filter>().unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn keys_and_literal_types_are_checked() {
    for (filter, cause) in
        [("id = 1", "not a partition key"), ("k = 1", "in quotes"), ("n > '1'", "an integer")]
    {
        let error = filter.parse::<Filter>().unwrap().check(&keys()).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn long_chains_are_fine_and_deep_nesting_is_refused() {
    let condition = |n: i32| Filter::key("n").eq(n);
    let chain = (1..100_000).fold(condition(0), |filter, n| filter.or(condition(n)));
    assert!(chain.check(&keys()).is_ok());
    let nested =
        (1..100_000).fold(condition(0), |filter, n| filter.or(condition(n)).and(condition(n)));
    assert!(nested.check(&keys()).unwrap_err().message().contains("64 levels"));
}

#[test]
fn the_server_gets_only_conditions_that_cannot_lose_a_partition() {
    for (filter, expected) in [
        ("k in ('a', 'b') and n > 1", Some("((k = 'a' or k = 'b') and n > 1)")),
        ("k = 'x'' or n > ''1' and n = 2", Some("(n >= 2 and n <= 2)")),
        ("k = 2024-01-01", Some("k = '2024-01-01'")),
        ("k >= 2024-01-01", None),
        ("k like 'a%' or n = 2", None),
        ("k > 'a'", None),
    ] {
        assert_eq!(filter.parse::<Filter>().unwrap().for_server(&keys()).as_deref(), expected);
    }
}

fn filters() -> impl Strategy<Value = Filter> {
    let literal = prop_oneof![
        any::<i64>().prop_map(Literal::from),
        "[a'\"%\\\\ é]{0,4}".prop_map(Literal::from)
    ];
    let key = prop_oneof!["[a-c`. 1]{0,3}", Just("not".to_owned())].prop_map(Filter::key);
    let condition = prop_oneof![
        (key.clone(), literal.clone()).prop_map(|(key, literal)| key.le(literal)),
        (key.clone(), prop::collection::vec(literal, 0..3)).prop_map(|(key, list)| key.is_in(list)),
        (key, "[a%_']{0,3}").prop_map(|(key, pattern)| key.like(pattern)),
        Just(Filter::all()),
    ];
    condition.prop_recursive(4, 16, 2, |inner| {
        prop_oneof![
            (inner.clone(), inner.clone()).prop_map(|(a, b)| a.and(b)),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| a.or(b)),
            inner.prop_map(Not::not),
        ]
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(512))]

    #[test]
    fn display_parses_back(filter in filters()) {
        prop_assert_eq!(filter.to_string().parse::<Filter>().unwrap(), filter);
    }

    #[test]
    fn a_value_matches_itself_and_nothing_else(a in "[ab'\".%_\\\\*]{1,3}", b in "[ab'\".%_\\\\*]{1,3}") {
        let name = PartitionName::new([("k", &b)]);
        prop_assert_eq!(Filter::key("k").eq(&a).matches(&name), a == b);
        prop_assert_eq!(Filter::key("k").starts_with(&a).matches(&name), b.starts_with(&a));
    }
}
