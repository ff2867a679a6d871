use crate::model::CatalogName;
use crate::wire::Only;
use crate::wire::records::{
    CheckRow, ConstraintRow, DefaultRow, ForeignKeyRow, NotNullRow, PrimaryKeyRow, UniqueRow,
};

type Rows = Vec<ConstraintRow>;

methods! {
    Read GetPrimaryKeys "get_primary_keys" { 1 db_name: String, 2 tbl_name: String, 3 cat_name: Option<CatalogName> }
        -> Only<1, Rows> as PrimaryKeyRow, [Meta, NoSuchObject];
    Read GetForeignKeys "get_foreign_keys" { 3 foreign_db_name: String, 4 foreign_tbl_name: String, 5 cat_name: Option<CatalogName> }
        -> Only<1, Rows> as ForeignKeyRow, [Meta, NoSuchObject];
    Read GetUniques "get_unique_constraints" { 1 cat_name: Option<CatalogName>, 2 db_name: String, 3 tbl_name: String }
        -> Only<1, Rows> as UniqueRow, [Meta, NoSuchObject];
    Read GetNotNulls "get_not_null_constraints" { 1 cat_name: Option<CatalogName>, 2 db_name: String, 3 tbl_name: String }
        -> Only<1, Rows> as NotNullRow, [Meta, NoSuchObject];
    Read GetDefaults "get_default_constraints" { 1 cat_name: Option<CatalogName>, 2 db_name: String, 3 tbl_name: String }
        -> Only<1, Rows> as DefaultRow, [Meta, NoSuchObject];
    Read GetChecks "get_check_constraints" { 1 cat_name: Option<CatalogName>, 2 db_name: String, 3 tbl_name: String }
        -> Only<1, Rows> as CheckRow, [Meta, NoSuchObject];

    Write AddPrimaryKey "add_primary_key" { 1 primary_key_cols: Rows as PrimaryKeyRow } -> (), [NoSuchObject, Meta];
    Write AddForeignKey "add_foreign_key" { 1 foreign_key_cols: Rows as ForeignKeyRow } -> (), [NoSuchObject, Meta];
    Write AddUnique "add_unique_constraint" { 1 unique_constraint_cols: Rows as UniqueRow } -> (), [NoSuchObject, Meta];
    Write AddNotNull "add_not_null_constraint" { 1 not_null_constraint_cols: Rows as NotNullRow } -> (), [NoSuchObject, Meta];
    Write AddDefault "add_default_constraint" { 1 default_constraint_cols: Rows as DefaultRow } -> (), [NoSuchObject, Meta];
    Write AddCheck "add_check_constraint" { 1 check_constraint_cols: Rows as CheckRow } -> (), [NoSuchObject, Meta];
    Write DropConstraint "drop_constraint" { 1 db_name: String, 2 table_name: String, 3 constraint_name: String, 4 cat_name: Option<CatalogName> }
        -> (), [NoSuchObject, Meta];
}
