use crate::model::{CatalogName, Notification};
use crate::wire::Only;

methods! {
    Read SetUgi "set_ugi" (1 user_name: String, 2 group_names: Vec<String>) -> Option<Vec<String>>, [Meta];
    Read GetUuid "get_metastore_db_uuid" () -> Option<String>, [Meta];
    Read GetConfigValue "get_config_value" (1 name: String, 2 default_value: Option<String>) -> Option<String>, [ConfigValSecurity];
    Read GetCurrentEventId "get_current_notificationEventId" () -> Only<1, i64>, [];
    Read GetNextNotification "get_next_notification" { 1 last_event: i64, 2 max_events: i32 } -> Only<1, Vec<Notification>>, [];
    Write FireEvent "fire_listener_event" {
        1 successful: bool,
        2 data: Only<1, Insert>,
        3 db_name: String,
        4 table_name: String,
        5 partition_vals: Option<Vec<String>>,
        6 cat_name: Option<CatalogName>,
    } -> (), [];
    /// Hive 2 numbers the fields of an insert differently.
    Write FireEventHive2 "fire_listener_event" {
        1 successful: bool,
        2 data: Only<1, InsertHive2>,
        3 db_name: String,
        4 table_name: String,
        5 partition_vals: Option<Vec<String>>,
    } -> (), [];
}

wire_struct! {
    Insert { 1 replace: bool, 2 files_added: Vec<String>, 3 files_added_checksum: Option<Vec<String>> }
}

wire_struct! {
    InsertHive2 { 1 files_added: Vec<String>, 2 files_added_checksum: Option<Vec<String>> }
}
