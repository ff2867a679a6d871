#![no_main]

use hms_stack::model::{Filter, PartitionName};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (value, filter) = text.split_once('\n').unwrap_or(("", text));
    let Ok(filter) = filter.parse::<Filter>() else { return };
    assert_eq!(filter.to_string().parse::<Filter>().unwrap(), filter);
    let name = PartitionName::new([("k", value), ("n", "1")]);
    assert!(!(filter.matches(&name) && (!filter).matches(&name)));
});
