use hms_stack::model::*;
use hms_stack::protocol::*;

use crate::target::*;

fn long(column: &str, nulls: i64) -> ColumnStatistics {
    let data = RangeStatistics::new(Some(-1), Some(9), nulls, 3);
    ColumnStatistics::new(column, "int", StatisticsData::Long(data))
}

fn text() -> ColumnStatistics {
    ColumnStatistics::new(
        "b",
        "string",
        StatisticsData::String(LengthStatistics::new(9, 2.5, 1, 3)),
    )
}

pub(crate) async fn every_family_is_stored(t: &Target) {
    use StatisticsData as Data;
    let (low, high) = (Decimal::new(-12_345, 2), Decimal::new(10_i128.pow(30) + 1, 2));
    let all = [
        ("binary", Data::Binary(LengthStatistics::new(9, 2.5, 1, 0))),
        ("boolean", Data::Boolean(BooleanStatistics::new(1, 2, 3))),
        ("date", Data::Date(RangeStatistics::new(Some(-1), Some(19_000), 1, 2))),
        ("decimal(38,2)", Data::Decimal(RangeStatistics::new(Some(low), Some(high), 1, 2))),
        ("double", Data::Double(RangeStatistics::new(Some(-0.5), Some(1e100), 1, 2))),
        ("bigint", Data::Long(RangeStatistics::new(None, Some(i64::MAX), 1, 2))),
        ("string", Data::String(LengthStatistics::new(9, 2.5, 1, 2))),
        ("timestamp", Data::Timestamp(RangeStatistics::new(Some(1), Some(1 << 30), 1, 2))),
    ];
    let each = all.into_iter().enumerate();
    let mut all: Vec<_> = each
        .map(|(index, (name, data))| ColumnStatistics::new(&format!("c{index}"), name, data))
        .collect();
    let columns = all.iter().map(|each| Column::new(&each.column, &each.column_type));
    let table = t.create(t.table("t").columns(columns)).await;
    if !t.since(Generation::Hive4) {
        fails!(Unsupported, t.update_table_statistics(&table.name, all.pop()));
    }
    ok!(t.update_table_statistics(&table.name, all.clone()));
    let names = table.storage.columns.iter().rev().map(|column| column.name.to_uppercase());
    assert_eq!(*ok!(t.get_table_statistics(&table.name, names)), all);
}

pub(crate) async fn of_a_table(t: &Target) {
    let table = t.create(t.table("t")).await;
    let (name, renamed) = (&table.name, &t.db.table("renamed"));
    let read =
        async |name: &TableName| ok!(t.get_table_statistics(name, ["b", "a", "nosuch"])).to_vec();
    assert_eq!(read(name).await, []);
    ok!(t.update_table_statistics(name, [long("a", 1), text()]));
    ok!(t.update_table_statistics(name, [long("a", 2)]));
    fails!(InvalidInput, t.update_table_statistics(name, [long("a", 3), long("nosuch", 1)]));
    assert_eq!(read(name).await, [long("a", 2), text()]);

    ok!(t.rename_table(name, renamed));
    for _ in 0..2 {
        t.run(DeleteStatistics::new(renamed, "B")).await;
    }
    assert_eq!(read(renamed).await, [long("a", 2)]);
    ok!(t.update_table(renamed, |table| table.storage.columns[0].data_type = "string".into()));
    assert_eq!(read(renamed).await, []);

    fails!(NotFound, t.get_table_statistics(name, ["a"]));
    fails!(NotFound, t.update_table_statistics(name, [long("a", 1)]));
    fails!(NotFound, t.execute(DeleteStatistics::new(name, "a")));
}

pub(crate) async fn of_partitions(t: &Target) {
    let table = t.partitioned("t", &[["a/b", "1"], ["c", "1"], ["none", "1"]]).await;
    let names = ["none", "c", "missing", "a/b"].map(|k| named(k, "1"));
    let [_, c, missing, ab] = names.clone();
    let update = |name: &PartitionName, columns: Vec<ColumnStatistics>| {
        t.execute(UpdateStatistics::new(&table.name, columns).partition(name.clone()))
    };
    let delete = |name: &PartitionName| {
        t.execute(DeleteStatistics::new(&table.name, "b").partition(name.clone()))
    };
    let read =
        async || ok!(t.get_partition_statistics(&table.name, names.clone(), ["a", "B"])).to_vec();
    ok!(update(&ab, vec![text(), long("a", 1)]));
    ok!(update(&c, vec![long("a", 2)]));
    fails!(NotFound, update(&missing, vec![text()]));
    fails!(InvalidInput, update(&c, vec![long("nosuch", 1)]));
    let of = |name: &PartitionName, columns| PartitionStatistics::new(name.clone(), columns);
    assert_eq!(read().await, [of(&ab, vec![long("a", 1), text()]), of(&c, vec![long("a", 2)])]);

    ok!(delete(&ab));
    ok!(delete(&ab));
    fails!(NotFound, delete(&missing));
    ok!(t.drop_partitions(&table.name, [&c]));
    ok!(t.add_partitions(&table.name, [table.new_partition(["c", "1"])]));
    assert_eq!(read().await, [of(&ab, vec![long("a", 1)])]);
    fails!(NotFound, t.get_partition_statistics(t.db.table("missing"), [&c], ["a"]));
}

pub(crate) async fn hive_4_keeps_engines_apart(t: &Target) {
    let table = t.create(t.table("t")).await;
    ok!(t.update_table_statistics(&table.name, [long("a", 1)]));
    t.run(UpdateStatistics::new(&table.name, [long("a", 2)]).engine("impala")).await;
    let theirs =
        t.run(GetTableStatistics::new(&table.name, strings(&["a"])).engine("impala")).await;
    assert_eq!(*theirs, [long("a", 2)]);
    let nulls = if t.since(Generation::Hive4) { 1 } else { 2 };
    assert_eq!(*ok!(t.get_table_statistics(&table.name, ["a"])), [long("a", nulls)]);
}
