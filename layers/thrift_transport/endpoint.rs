//! What is remembered about one server.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::address::Address;

const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Endpoint {
    pub(super) address: Address,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// How long it was last avoided, and until when.
    back_off: Option<(Duration, Instant)>,
    missing_methods: Vec<&'static str>,
}

impl Endpoint {
    pub(super) fn new(address: Address) -> Self {
        Self { address, state: Mutex::default() }
    }

    /// Until when other servers are preferred, if they are.
    pub(super) fn avoided_until(&self) -> Option<Instant> {
        self.state.lock().back_off.map(|(_, until)| until).filter(|until| *until > Instant::now())
    }

    /// It may come back as another version, so what it lacked is forgotten.
    pub(super) fn failed(&self) {
        let mut state = self.state.lock();
        let pause =
            state.back_off.map_or(FIRST_BACK_OFF, |(last, _)| LONGEST_BACK_OFF.min(last * 2));
        *state =
            State { back_off: Some((pause, Instant::now() + pause)), missing_methods: Vec::new() };
    }

    pub(super) fn answered(&self) {
        self.state.lock().back_off = None;
    }

    pub(super) fn lacks(&self, method: &str) -> bool {
        self.state.lock().missing_methods.contains(&method)
    }

    pub(super) fn remember_missing(&self, method: &'static str) {
        let missing = &mut self.state.lock().missing_methods;
        if !missing.contains(&method) {
            missing.push(method);
        }
    }

    pub(super) fn forget_missing(&self) {
        self.state.lock().missing_methods.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_back_off_doubles_to_a_minute_runs_out_and_ends_with_an_answer() {
        let endpoint = Endpoint::new(Address::parse_list("a").unwrap().remove(0));
        let fail = || {
            endpoint.failed();
            (endpoint.avoided_until().unwrap() - Instant::now()).as_secs()
        };
        assert_eq!([(); 8].map(|()| fail()), [1, 2, 4, 8, 16, 32, 60, 60]);
        tokio::time::advance(LONGEST_BACK_OFF).await;
        assert_eq!(endpoint.avoided_until(), None);
        endpoint.answered();
        assert_eq!(fail(), 1);
    }
}
