//! Private ports, and the relay in front of them.
