use hms_stack::model::*;
use hms_stack::protocol::*;

use crate::target::*;

const SEVEN: [[&str; 2]; 7] =
    [["c", "10"], ["a", "2"], ["b", "1"], ["a", "10"], ["a", "1"], ["ab", "-3"], ["B", "2"]];

/// Many of these are syntax to some part of Hive, and match one another if taken as such.
const AWKWARD: &[&str] = &[
    "a.b",
    "axb",
    "a b",
    " a ",
    "a",
    "A",
    "a_b",
    "a%b",
    "a%2Fb",
    "a/b",
    "50%",
    "o'x",
    "q\"x",
    "'\"",
    "b\\s",
    "b\\",
    ".*",
    "[a]",
    "(a",
    "a|b",
    "a+",
    "^a$",
    "{a}",
    "k=v",
    "12:30",
    "a?#",
    "é日本",
    "a\tb",
    "' or k <> '",
    "",
];

/// The values of the selected partitions, after checking that every way to list them agrees.
async fn select(t: &Target, table: &Table, selector: impl Into<PartitionSelector>) -> Vec<String> {
    let selector = selector.into();
    let partitions = ok!(t.list_partitions(&table.name, selector.clone()));
    let names = partitions.iter().map(|each| table.partition_name(&each.values()).unwrap());
    let listed = ok!(t.list_partition_names(&table.name, selector.clone()));
    assert_eq!(*listed, Vec::from_iter(names), "{selector:?}");
    let count = ok!(t.count_partitions(&table.name, selector.clone()));
    assert_eq!(count, listed.len() as u64, "{selector:?}");
    partitions.iter().map(|partition| partition.values().join("/")).collect()
}

pub(crate) async fn by_partial_values_and_limit(t: &Target) {
    let table = t.partitioned("t", &SEVEN).await;
    let all = "B/2 a/1 a/10 a/2 ab/-3 b/1 c/10";
    for (values, expected) in [
        (vec![], all),
        (vec![None, None], all),
        (vec![Some("a")], "a/1 a/10 a/2"),
        (vec![Some("a"), Some("1")], "a/1"),
        (vec![None, Some("1")], "a/1 b/1"),
        (vec![Some("z")], ""),
    ] {
        let selector =
            PartitionSelector::Values(values.iter().map(|v| v.map(String::from)).collect());
        assert_eq!(select(t, &table, selector).await.join(" "), expected, "{values:?}");
    }
    fails!(
        InvalidInput,
        t.list_partitions(&table.name, PartitionSelector::prefix(["a", "1", "x"]))
    );

    let selectors =
        [PartitionSelector::All, PartitionSelector::prefix(["a"]), Filter::key("n").gt(1).into()];
    for selector in selectors {
        let whole = ok!(t.list_partitions(&table.name, selector.clone()));
        for limit in [0, 2, u32::MAX] {
            let expected = &whole[..whole.len().min(limit as usize)];
            let list = ListPartitions::new(&table.name).selector(selector.clone()).limit(limit);
            assert_eq!(*t.run(list).await, *expected);
            let names =
                ListPartitionNames::new(&table.name).selector(selector.clone()).limit(limit);
            assert_eq!(t.run(names).await.len(), expected.len());
        }
    }
}

pub(crate) async fn by_filter(t: &Target) {
    let table = t.partitioned("t", &SEVEN).await;
    for (filter, expected) in [
        ("K = 'b'", "b/1"),
        ("k <> 'a'", "B/2 ab/-3 b/1 c/10"),
        ("k > 'a'", "ab/-3 b/1 c/10"),
        ("k like 'a_'", "ab/-3"),
        ("k like 'a.*'", ""),
        ("k in ('b', 'c')", "b/1 c/10"),
        ("n > 2", "a/10 c/10"),
        ("n = -3", "ab/-3"),
        ("n not in (1, 2)", "a/10 ab/-3 c/10"),
        ("k = 'b' or k = 'a' and n = 2", "a/2 b/1"),
        ("k = 'a' and not (n between 2 and 9)", "a/1 a/10"),
    ] {
        let selected = select(t, &table, filter.parse::<Filter>().unwrap()).await;
        assert_eq!(selected.join(" "), expected, "{filter}");
    }
    for bad in [Filter::key("a").eq(1), Filter::key("k").eq(1), Filter::key("n").gt("1")] {
        fails!(InvalidInput, t.list_partitions(&table.name, bad));
    }

    let odd = [["text", "abc"], ["null", ""], ["padded", "010"]];
    ok!(t.add_partitions(&table.name, odd.map(|values| table.new_partition(values))));
    assert_eq!(select(t, &table, Filter::key("n").eq(10)).await, ["a/10", "c/10", "padded/010"]);
    assert_eq!(select(t, &table, Filter::key("n").gt(2)).await, ["a/10", "c/10", "padded/010"]);
}

pub(crate) async fn by_date(t: &Target) {
    for key_type in ["date", "string"] {
        let table = t.create(t.table(key_type).partition_key("d", key_type)).await;
        let days = ["2024-01-02", "2024-01-15", "2024-02-01", DEFAULT_PARTITION_VALUE];
        ok!(t.add_partitions(&table.name, days.map(|day| table.new_partition([day]))));
        assert_eq!(select(t, &table, Filter::key("d").eq(days[0])).await, days[..1]);
        assert_eq!(select(t, &table, Filter::key("d").ge(days[1])).await, days[1..3]);
    }
}

pub(crate) async fn an_awkward_value_matches_itself_and_nothing_else(t: &Target) {
    let table = t.partitioned("t", &Vec::from_iter(AWKWARD.iter().map(|k| [*k, "1"]))).await;
    let mut names: Vec<_> = AWKWARD.iter().map(|k| named(k, "1")).collect();
    names.sort();
    assert_eq!(*ok!(t.list_partition_names(&table.name, PartitionSelector::All)), names);

    for k in AWKWARD {
        let only = [ok!(t.get_partition(&table.name, [*k, "1"]))];
        assert_eq!(only[0].values(), [*k, "1"]);
        assert_eq!(*ok!(t.get_partitions(&table.name, [named(k, "1")])), only);
        for selector in [PartitionSelector::prefix([*k]), Filter::key("k").eq(*k).into()] {
            assert_eq!(*ok!(t.list_partitions(&table.name, selector)), only, "{k:?}");
        }
    }
    assert_eq!(select(t, &table, Filter::key("k").starts_with("a%")).await, ["a%2Fb/1", "a%b/1"]);
    let null = table.new_partition([DEFAULT_PARTITION_VALUE, "1"]);
    fails!(AlreadyExists, t.add_partitions(&table.name, [null]));

    let kept = ["axb", "a", "A"].map(|k| named(k, "1"));
    ok!(t.drop_partitions(&table.name, names.iter().filter(|name| !kept.contains(name))));
    assert_eq!(t.partition_names(&table).await, ["k=A/n=1", "k=a/n=1", "k=axb/n=1"]);
}
