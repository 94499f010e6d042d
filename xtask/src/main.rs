fn main() -> std::process::ExitCode {
    jnipack::run()
}
