//! What is shipped is what the lock says, and a failure shows.
