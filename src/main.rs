use std::process::ExitCode;

/// With one work queue in place of eight, CUDA starts and stops a tenth of a second sooner.
const WORK_QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";

fn main() -> ExitCode {
    if std::env::var_os(WORK_QUEUES).is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var(WORK_QUEUES, "1") };
    }
    csvgpu::main()
}
