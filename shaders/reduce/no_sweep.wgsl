// Ends a reduction with its result.

fn sweep(rows: Rows, column: u32, total: Partial) {}
