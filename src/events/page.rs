//! Holds a reply against the cursor, since the server reports no gap, loss or reset itself.

use std::borrow::Cow;

use super::{Cursor, ResyncReason};
use crate::model::Notification;

/// What a reply means.
pub(super) enum Page<'a> {
    /// The rows that follow the cursor without a gap; none if it is at the end.
    Rows {
        rows: Cow<'a, [Notification]>,
        before_gap: bool,
    },
    /// The next event is missing although the cursor's own is there, so it may yet be committed.
    Hole(ResyncReason),
    Broken(ResyncReason),
}

impl<'a> Page<'a> {
    /// Judges `reply`, which was fetched after `head` was read and may repeat the cursor's rows.
    pub(super) fn of(reply: &'a [Notification], cursor: Cursor, head: i64) -> Self {
        let id = cursor.event_id();
        let reply = &reply[reply.iter().take_while(|row| row.id < id).count()..];
        let (own, later) = reply.split_at(reply.iter().take_while(|row| row.id == id).count());
        let mut rows = Vec::new();
        if !own.is_empty() && cursor.rows() > 0 {
            let Some(unhandled) = cursor.unhandled(own) else {
                return Self::Broken(ResyncReason::Replaced);
            };
            rows = unhandled;
        }
        let mut last = id;
        let follows = |row: &&Notification| {
            let step = row.id.checked_sub(std::mem::replace(&mut last, row.id));
            matches!(step, Some(0 | 1))
        };
        let consecutive = later.iter().take_while(follows).count();
        let rows = match &later[..consecutive] {
            later if rows.is_empty() => Cow::Borrowed(later),
            later => Cow::Owned([&rows, later].concat()),
        };
        if rows.is_empty() && (head > id || !later.is_empty()) {
            let lost = ResyncReason::Lost { next_kept: later.first().map(|row| row.id) };
            return if own.is_empty() { Self::Broken(lost) } else { Self::Hole(lost) };
        }
        Self::Rows { rows, before_gap: consecutive < later.len() }
    }
}
