mod cache;
mod update;
mod vendor;
