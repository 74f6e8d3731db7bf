use insta::assert_snapshot;

use crate::sandbox::Sandbox;

#[test]
fn help() {
    let sandbox = Sandbox::new();
    for line in ["--help", "import --help", "record --help", "show --help", "read --help"] {
        sandbox.run(line);
    }
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn wrong_usage_exits_with_2() {
    let sandbox = Sandbox::new();
    for line in [
        "shw",
        "show",
        "show s --tail many",
        "import x --format \x1b]0;x\x07",
        "record s pi",
        "list --memory 8",
        "list --memory 8parsecs",
        "list --memory 9999GiB",
    ] {
        sandbox.run(line);
    }
    assert_snapshot!(sandbox.transcript().replace('\x07', "<BEL>"));
}

#[test]
fn sizes_have_many_spellings() {
    let sandbox = Sandbox::new();
    for size in ["1048576", "1024k", "8M", "8mib", "1.5GiB", "64MB"] {
        sandbox.stdout(&format!("list --memory {size}"));
    }
}
