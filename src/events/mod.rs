//! Following the notification log.
