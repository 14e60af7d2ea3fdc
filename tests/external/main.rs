//! The tests that need something beside this checkout: reference data, a broker or a browser.
//!
//! The built-in harness decides at compile time what is ignored, so this binary has its own. A test
//! here is a plain function that its module lists in [`tests!`]; the `test` attribute has no effect.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "which of these are used depends on the features")]
mod needs;

use std::{panic, process::ExitCode};

use libtest_mimic::{Arguments, Completion, Trial};

use needs::Ignored;

/// Defines the module's `tests()`: these functions, and after a `;` the tests of these submodules.
macro_rules! tests {
    ($($test:ident),* $(,)? $(; $($module:ident),*)?) => {
        pub(crate) fn tests() -> Vec<libtest_mimic::Trial> {
            let own = vec![$(crate::trial(module_path!(), stringify!($test), $test)),*];
            [own, $($($module::tests()),*)?].into_iter().flatten().collect()
        }
    };
}

#[cfg(all(feature = "mqtt", feature = "amqp"))]
mod brokers;
mod browser;
mod conformance;
mod exports;
mod influx;
#[cfg(feature = "kafka")]
mod kafka;
mod labelled;
mod webdriver;

fn trial(module: &str, name: &str, test: fn()) -> Trial {
    let name = format!("{}::{name}", module.trim_start_matches("external::"));
    Trial::ignorable_test(name, move || match panic::catch_unwind(test) {
        Ok(()) => Ok(Completion::Completed),
        Err(cause) => match cause.downcast::<Ignored>() {
            Ok(ignored) => Ok(Completion::ignored_with(ignored.0)),
            Err(failure) => panic::resume_unwind(failure),
        },
    })
}

fn main() -> ExitCode {
    let tests = [
        #[cfg(all(feature = "mqtt", feature = "amqp"))]
        brokers::tests(),
        browser::tests(),
        conformance::tests(),
        exports::tests(),
        influx::tests(),
        #[cfg(feature = "kafka")]
        kafka::tests(),
        labelled::tests(),
    ];
    libtest_mimic::run(&Arguments::from_args(), tests.into_iter().flatten().collect()).exit_code()
}
