//! Speed, as ratios against the usual tools in the same run: `cargo bench [-- NAME…]`.

#[path = "../support/mod.rs"]
mod support;

mod apk;
mod applications;
#[cfg(target_os = "linux")]
mod commands;
mod device;
mod fetch;
mod first_run;
mod image;
mod inspect;
mod packages;
#[cfg(target_os = "linux")]
mod relay;
#[cfg(target_os = "linux")]
mod start;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod starter;
mod timing;

fn main() {
    let asked: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let benchmarks: [(&str, fn()); _] = [
        ("fetch", fetch::run),
        ("packages", packages::run),
        ("edit", packages::edit_loop),
        ("applications", applications::run),
        ("image", image::run),
        ("first-build", first_run::build),
        ("alias", first_run::alias),
        #[cfg(target_os = "linux")]
        ("commands", commands::run),
        #[cfg(target_os = "linux")]
        ("start", start::run),
        ("inspect", inspect::run),
        ("apk", apk::run),
        ("device", device::run),
        #[cfg(target_os = "linux")]
        ("relay", relay::run),
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        ("starter", starter::run),
    ];
    for (name, run) in benchmarks {
        if asked.is_empty() || asked.iter().any(|asked| asked == name) {
            println!("\n## {name}");
            run();
        }
    }
}
