use crate::model::{Constraint, TableName};

request! {
    /// Reads a table's constraints.
    GetConstraints {
        /// The table.
        table: TableName,
    }
}

request! {
    /// Adds a constraint to a table.
    AddConstraint {
        /// The table.
        table: TableName,
        /// The new constraint.
        constraint: Box<Constraint>,
    }
}

request! {
    /// Drops a constraint.
    DropConstraint {
        /// The table.
        table: TableName,
        /// The constraint's name.
        name: String,
    }
}
