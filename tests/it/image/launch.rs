//! An image's configuration as the launch.
