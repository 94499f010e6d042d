//! The same programs print the same results and errnos under the starter, in an app, as on the
//! plain kernel.

use super::{
    app::Arch,
    differential_trees::{Libc, NativeTrees, Rewrite, Trees},
    kernels::{Kernel, Processor},
    rewriting, rules,
};
use crate::support::Ran;

const GROUPS: [&str; 17] = [
    "paths",
    "random_paths",
    "sockets",
    "legacy",
    "exec",
    "pointers",
    "signals",
    "handlers",
    "blocking",
    "faults",
    "endings",
    "hot_sites",
    "storm",
    "threads",
    "terminal",
    "ipc",
    "tracing",
];

/// The start of a diff from the kernel's answers to the starter's, or nothing if they agree.
fn difference(group: &str, plain: Ran, started: &Ran) -> String {
    let plain = plain.success().stdout_has(&format!("end of {group}"));
    let [expected, actual] = [&plain, started]
        .map(|ran| format!("{}{}exit code {:?}\n", ran.stdout, ran.stderr, ran.code));
    let diff = similar::TextDiff::from_lines(&expected, &actual);
    let text = diff.unified_diff().header(&format!("{group}, plainly"), "in the app").to_string();
    text.split_inclusive('\n').take(60).collect()
}

/// Both sides get the variable, since cases print their environment.
fn both_sides(trees: &Trees, group: &str, rewrite: Rewrite) -> [Vec<String>; 2] {
    [trees.plainly(group), trees.group_in_app(group)].map(|command| rewrite.applied_to(command))
}

fn compare_natively(libc: Libc, api: u32, rewrite: Rewrite) {
    let native = NativeTrees::new(libc, api);
    let differences = GROUPS.map(|group| {
        let [plain, started] = both_sides(&native.trees, group, rewrite).map(|it| native.run(&it));
        difference(group, plain, &started)
    });
    assert!(differences.concat().is_empty(), "\n{}", differences.concat());
}

#[test]
fn static_glibc_at_api_28() {
    compare_natively(Libc::StaticGlibc, 28, Rewrite::First);
}

#[test]
fn static_glibc_at_api_35() {
    compare_natively(Libc::StaticGlibc, 35, Rewrite::Never);
}

#[test]
fn dynamic_musl_at_api_29() {
    compare_natively(Libc::DynamicMusl, 29, Rewrite::Never);
}

#[test]
fn dynamic_musl_at_api_34() {
    compare_natively(Libc::DynamicMusl, 34, Rewrite::First);
}

#[test]
fn dynamic_glibc_at_api_28() {
    compare_natively(Libc::DynamicGlibc, 28, Rewrite::Never);
}

#[test]
fn dynamic_glibc_at_api_35() {
    compare_natively(Libc::DynamicGlibc, 35, Rewrite::First);
}

/// One boot runs every group on both sides, then the starter's own rules, and then counts traps.
fn compare_under(kernel: Kernel, processor: Processor, libc: Libc, api: u32, rewrite: Rewrite) {
    let folder = tempfile::tempdir().unwrap();
    Trees::build(&folder.path().join("trees"), Arch::Arm64, libc, api);
    rewriting::add_programs(&folder.path().join("trees"), Arch::Arm64);
    let trees = Trees { path: "/trees".into() };
    let mut commands = vec![trees.group_in_app("page-size")];
    commands.extend(GROUPS.iter().flat_map(|group| both_sides(&trees, group, rewrite)));
    commands.extend(["rules", "dns"].map(|group| rewrite.applied_to(trees.group_in_app(group))));
    commands.extend(Rewrite::ALL.iter().flat_map(|&it| rewriting::commands(&trees, it)));

    let mut results = kernel.run_on(processor, folder.path(), &commands, 1200).into_iter();
    let mut next = || results.next().unwrap();
    assert_eq!(next().success().stdout, format!("{}\n", kernel.page_size()));
    let differences = GROUPS.map(|group| difference(group, next(), &next()));
    assert!(differences.concat().is_empty(), "\n{}", differences.concat());
    rules::assert_hold(next(), api);
    next().success().stdout_has("end of dns");
    for rewrite in Rewrite::ALL {
        rewriting::assert_counts([next(), next()], Arch::Arm64, rewrite);
    }
}

#[test]
#[ignore]
fn slow_arm64_kernel_with_4_kb_pages() {
    compare_under(Kernel::Pages4K, Processor::Common, Libc::StaticGlibc, 29, Rewrite::Never);
}

#[test]
fn arm64_kernel_with_16_kb_pages() {
    compare_under(Kernel::Pages16K, Processor::Common, Libc::DynamicMusl, 35, Rewrite::First);
}

#[test]
#[ignore]
fn slow_arm64_with_bti_and_pointer_authentication() {
    compare_under(Kernel::Pages4K, Processor::Newest, Libc::StaticGlibc, 28, Rewrite::First);
    compare_under(Kernel::Pages16K, Processor::Newest, Libc::DynamicGlibc, 35, Rewrite::WhenHot);
}
