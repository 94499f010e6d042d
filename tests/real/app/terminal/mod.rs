//! The pseudo-terminal and its page.
