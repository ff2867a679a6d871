#![no_main]

use hms_stack::model::ColumnType;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(parsed) = text.parse::<ColumnType>() {
        assert_eq!(parsed.to_string().parse::<ColumnType>().unwrap(), parsed);
    }
});
