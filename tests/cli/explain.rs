use crate::support::{Launch, hms};

#[test]
fn the_four_sequences_are_those_of_hive() {
    let original_create =
        "default-catalog capabilities pre-create-table tmp-table thrift commit-create-table";
    let layered_create =
        "pre-create-table tmp-table default-catalog capabilities thrift commit-create-table";
    let original_get = "tmp-table default-catalog capabilities query-cache local-cache thrift \
        post-get-table filter-table";
    let layered_get = "default-catalog tmp-table default-catalog query-cache local-cache \
        default-catalog capabilities thrift post-get-table filter-table";
    let cases: [(&[&str], &str); 5] = [
        (&["create-table"], original_create),
        (&["create-table", "--order", "layered"], layered_create),
        (&["get-table"], original_get),
        (&["get-table", "--order", "original"], original_get),
        (&["get-table", "--order", "layered"], layered_get),
    ];
    for (arguments, steps) in cases {
        let steps: Vec<_> = steps.split(' ').collect();
        assert_eq!(hms(&["--json", "explain"]).args(arguments).run().column("step"), steps);

        let lines = hms(&["explain"]).args(arguments).run().lines();
        let rows: Vec<Vec<_>> = lines[1..].iter().map(|l| l.split_whitespace().collect()).collect();
        assert_eq!(rows.iter().map(|row| row[1]).collect::<Vec<_>>(), steps);
        assert!(rows.iter().all(|row| row.len() > 2), "a step is not explained: {lines:?}");
    }
}
