use crate::model::{DatabaseName, Function, FunctionName, NamePattern};

request! {
    /// Creates a function.
    CreateFunction {
        /// The new function.
        function: Box<Function>,
    }
}

request! {
    /// Reads a function.
    GetFunction {
        /// The function.
        name: FunctionName,
    }
}

request! {
    /// Lists the names of a database's functions.
    ListFunctions {
        /// The database.
        database: DatabaseName,
    }
    options {
        /// Keeps only the names that match.
        pattern: Option<NamePattern> = None,
    }
}

request! {
    /// Replaces a function's name, class and owner. Hive keeps its resources as they are.
    AlterFunction {
        /// The function.
        name: FunctionName,
        /// The function as it should be.
        function: Box<Function>,
    }
}

request! {
    /// Drops a function.
    DropFunction {
        /// The function.
        name: FunctionName,
    }
}
