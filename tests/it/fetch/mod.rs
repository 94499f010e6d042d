mod alpine;
mod formats;
mod lock;
mod network;
mod runtimes;
mod sources;
mod staging;
mod starter;
