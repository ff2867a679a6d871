//! Counters that feed a statistics snapshot and, with the `metrics` feature, that facade.

use std::sync::atomic::{AtomicU64, Ordering};

/// A count that only grows. Its handle is made once, with the recorder that is installed then.
#[derive(Debug)]
pub(crate) struct Counter {
    value: AtomicU64,
    #[cfg(feature = "metrics")]
    exported: metrics::Counter,
}

impl Counter {
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(crate) fn new(name: &'static str) -> Self {
        Self {
            value: AtomicU64::new(0),
            #[cfg(feature = "metrics")]
            exported: metrics::counter!(name),
        }
    }

    #[inline]
    pub(crate) fn add(&self, amount: u64) {
        self.value.fetch_add(amount, Ordering::Relaxed);
        #[cfg(feature = "metrics")]
        self.exported.increment(amount);
    }

    pub(crate) fn get(&self) -> u64 {
        self.value.load(Ordering::Relaxed)
    }
}

/// A level that is exported only; its owner knows the value.
#[derive(Debug)]
pub(crate) struct Gauge {
    #[cfg(feature = "metrics")]
    exported: metrics::Gauge,
}

#[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
impl Gauge {
    pub(crate) fn new(name: &'static str) -> Self {
        Self {
            #[cfg(feature = "metrics")]
            exported: metrics::gauge!(name),
        }
    }

    pub(crate) fn set(&self, level: u64) {
        #[cfg(feature = "metrics")]
        self.exported.set(level as f64);
    }

    pub(crate) fn raise(&self, amount: u64) {
        #[cfg(feature = "metrics")]
        self.exported.increment(amount as f64);
    }
}
