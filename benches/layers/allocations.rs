//! Allocations per call. A program of its own, since counting them would slow the timed one.

#[expect(dead_code, reason = "threads are only timed")]
mod cases;

use std::alloc::System;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const CALLS: u64 = 2000;

fn main() -> hms_stack::Result<()> {
    let runtime = cases::runtime();
    println!("{:<60} {:>11} {:>7}", "per call", "allocations", "bytes");
    for case in cases::all() {
        runtime.block_on(case.repeat(CALLS, 0))?;
        let region = Region::new(ALLOCATOR);
        runtime.block_on(case.repeat(CALLS, 0))?;
        let counts = region.change();
        let [blocks, bytes] = [counts.allocations + counts.reallocations, counts.bytes_allocated]
            .map(|total| total as f64 / CALLS as f64);
        println!("{:<60} {blocks:>11.1} {bytes:>7.0}", format!("{}/{}", case.group, case.name));
    }
    Ok(())
}
