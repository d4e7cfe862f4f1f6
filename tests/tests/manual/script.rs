//! What the docs leave to the reader. Each row applies to the commands that contain its first field.

/// Every other page starts with a coordinator on `/srv/grid`, one PC, and an admin's login.
pub const WITHOUT_A_GRID: &[&str] = &["README.md", "docs/cluster.md", "docs/sort.md", "docs/verify.md"];

pub const NOT_RUN: &[(&str, &str)] = &[
    ("cargo test ", ".ci/run runs the tests"),
    ("cargo install ", "it would compile everything again"),
    ("rustup target add ", "it changes the machine"),
    ("sudo apt install ", "tests/rigs/packages installs the packages"),
    ("sudo gleaner-client ", "it needs the service, which tests/rigs/packages has"),
    ("msiexec ", "tests/rigs/packages runs it under Wine"),
    ("installers/build", "tests/rigs/packages runs it"),
    ("salloc ", "it needs Slurm, which tests/rigs/launchers has"),
    ("--hosts node", "it needs sshd, which tests/rigs/launchers has"),
    ("ssh -L ", "it needs a second machine"),
    ("--python ", "it downloads packages, as tests/tests/python.rs does"),
];

pub const MEANS: &[(&str, &str)] = &[
    ("cargo run --release --bin gleaner --", "gleaner"),
    ("sudo -u gleaner ", ""),
    ("/var/lib/gleaner", "/srv/grid"),
    ("--data DIR", "--data /srv/grid"),
    ("job wait 12", "job wait 1"),
    ("producer |", "cat names.txt |"),
    ("| consumer", "| sort --check"),
    // It is on the coordinator's machine here.
    ("gleaner relay ", "gleaner relay --listen 127.0.0.3:7390 "),
];

pub const BEFORE: &[(&str, &[&str])] = &[
    ("gleaner relay ", &["gleaner invite --data /srv/grid --role relay # prints INVITE"]),
    ("gleaner doctor INVITE", &["gleaner invite --data /srv/grid # prints INVITE"]),
    ("gleaner-client run", &[r#"[ ! -d /srv/grid ] || gleaner-client join "$(gleaner invite --data /srv/grid)""#]),
    (
        "gleaner-client doctor  ",
        &["gleaner invite --data /srv/grid # prints INVITE", "gleaner-client run --always --cores 1 --join INVITE"],
    ),
    (
        "--also --share",
        &[
            "gleaner serve --data lab --listen 127.0.0.4:7390 --no-web --local-cores 0",
            "gleaner invite --data lab --address lab.example # prints INVITE",
        ],
    ),
    (
        "job retry 1 --file decay.py",
        &[
            "if gleaner run --file decay.py -o failed -- grep -q mended decay.py; then false; fi",
            "echo '# mended' >> decay.py",
        ],
    ),
    (
        "--web-cert chain.pem",
        &[
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=grid -keyout key.pem -out chain.pem",
        ],
    ),
];
