//! jnipack deletes or replaces only bytes that it wrote.
