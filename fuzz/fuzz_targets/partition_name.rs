#![no_main]

use hms_stack::model::{PartitionName, TableName};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(name) = text.parse::<PartitionName>() {
        assert_eq!(name.as_str().parse::<PartitionName>().unwrap(), name);
    }
    if let Ok(name) = text.parse::<TableName>() {
        assert_eq!(name.to_string().parse::<TableName>().unwrap().table(), name.table());
    }
    if !text.is_empty() {
        assert_eq!(PartitionName::new([("k", text)]).values(), [text]);
    }
});
