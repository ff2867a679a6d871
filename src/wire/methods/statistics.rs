use crate::model::{CatalogName, ColumnStatistics, PartitionName};
use crate::wire::Only;
use crate::wire::records::StatisticsUpdate;

methods! {
    Read GetTableStatistics "get_table_statistics_req" {
        1 db_name: String,
        2 tbl_name: String,
        3 col_names: Vec<String>,
        4 cat_name: Option<CatalogName>,
        5 valid_write_id_list: Option<String>,
        6 engine: Option<String>,
    } -> Only<1, Vec<ColumnStatistics>>, [NoSuchObject, Meta];
    Read GetPartitionStatistics "get_partitions_statistics_req" {
        1 db_name: String,
        2 tbl_name: String,
        3 col_names: Vec<String>,
        4 part_names: Vec<PartitionName>,
        5 cat_name: Option<CatalogName>,
        6 valid_write_id_list: Option<String>,
        7 engine: Option<String>,
    } -> Only<1, Vec<(PartitionName, Vec<ColumnStatistics>)>>, [NoSuchObject, Meta];
    Write UpdateTableStatistics "update_table_column_statistics" (1 stats_obj: StatisticsUpdate)
        -> bool, [NoSuchObject, InvalidObject, Meta, InvalidInput];
    Write UpdatePartitionStatistics "update_partition_column_statistics" (1 stats_obj: StatisticsUpdate)
        -> bool, [NoSuchObject, InvalidObject, Meta, InvalidInput];
    Write DeleteTableStatistics "delete_table_column_statistics" (1 db_name: String, 2 tbl_name: String, 3 col_name: String, 4 engine: Option<String>)
        -> bool, [NoSuchObject, Meta, InvalidObject, InvalidInput];
    Write DeletePartitionStatistics "delete_partition_column_statistics" (1 db_name: String, 2 tbl_name: String, 3 part_name: PartitionName, 4 col_name: String, 5 engine: Option<String>)
        -> bool, [NoSuchObject, Meta, InvalidObject, InvalidInput];
}
