//! Every parser that is fuzzed, with samples of what it reads. Most targets also use what they have parsed.

use crate::{Target, bags, sub_nets};
use anyhow::{Context, Error, Result};
use gleaner_core::{Hash, Pager, ReleaseKey, ReleaseName, decode, encode, show_code, units};
use gleaner_editor::{Edit, Outline};
use gleaner_flow::Sources;
use gleaner_kernels::{Collation, Procedure, Workspace};
use gleaner_net::protocol::{Report, Request};
use gleaner_net::{Invite, from_memory, parse_host, upkeep, use_proxy};
use gleaner_parameters::{Parameters, Template, Text, parse_table};
use gleaner_policy::{Policy, WeekTime};
use gleaner_streaming::{Disk, Invocation};
use std::path::PathBuf;
use std::pin::pin;
use std::task::{Poll, Waker};

pub const NETS: [&str; 5] = [
    include_str!("../../../docs/examples/fan.toml"),
    include_str!("../../../docs/examples/loop.toml"),
    include_str!("../../../docs/examples/mutex.toml"),
    include_str!("../../../docs/examples/pipeline.toml"),
    include_str!("../../../docs/examples/subnet.toml"),
];
const SECTION: [u8; 300] = [b'a'; 300];

pub fn all() -> Vec<Target> {
    let binary = |name, samples, run| Target { name, samples, run };
    let texts =
        |name, samples: &[&str], run| binary(name, samples.iter().map(|text| text.as_bytes().into()).collect(), run);
    let (key, secret) = (show_code(&[7; 32]), show_code(&[9; 16]));
    vec![
        texts("invite", &[&format!("gleaner://host:7390,[::1]:7390/{key}/{secret}")], |input| {
            let invite: Invite = text(input).parse()?;
            assert_eq!(invite.to_string().parse::<Invite>().ok(), Some(invite));
            Ok(())
        }),
        texts("code", &[&key], |input| text(input).parse::<ReleaseKey>().map(drop).map_err(Error::msg)),
        texts("host", &["grid.example:7390", "::1", "[fe80::1]:1"], |input| parse_host(&text(input)).map(drop)),
        texts("size", &["1.5G", "512MiB"], |input| {
            units::parse_size(&text(input)).map(|bytes| drop(units::show_size(bytes))).map_err(Error::msg)
        }),
        texts("release-name", &[&release().to_string()], |input| {
            ReleaseName::in_program(input);
            let name = ReleaseName::of_file(&text(input)).context("no name")?;
            assert!(!name.to_string().contains(['/', '\\']));
            Ok(())
        }),
        binary("request", requests(), |input| decode::<Request>(input).map(drop)),
        binary("reports", vec![reports()], |input| decode::<Vec<Report>>(input).map(drop)),
        binary("section", sections(), |input| {
            assert_eq!(at_once(from_memory::section(input, SECTION.len() as u64))?, Hash::of(&SECTION));
            Ok(())
        }),
        binary("tunnel", vec![b"\0\x03abc\0\0\0\x01z".into()], |input| {
            let packets = at_once(from_memory::tunnel_packets(input));
            assert!(packets.iter().map(|packet| 2 + packet.len()).sum::<usize>() <= input.len());
            packets.first().map(drop).context("no packet")
        }),
        texts("proxy-answer", &["HTTP/1.1 200 OK\r\nVia: x\r\n\r\n"], |input| {
            at_once(from_memory::proxy_status(input)).map(drop).context("no status")
        }),
        texts("proxy-url", &["http://ada:p%40ss@proxy:3128", "[::1]:80"], |input| use_proxy(&text(input))),
        texts(
            "table",
            &["a,b\n1,\"x,\"\"y\"\n2,z\n", "Title\n\nx;y\n1,5;2\n", "sep=|\r\na|b\r\n1|2", "a\tb\n1\t2\n"],
            |input| {
                let table = parse_table(&Text::decode("table.csv".into(), input)?)?;
                assert!(table.cells.len().is_multiple_of(table.columns.len()));
                Ok(())
            },
        ),
        texts("results", &["id;a;state;exit_status;seconds;worker;cause\n2;1.5;failed;1;0.100;pc;\n"], |input| {
            let rows = Parameters::table(&file("table.csv", b"sep=;\na\nx\ny\n")?)?;
            use_rows(&rows.mended(&file("results.csv", input)?)?)
        }),
        binary("lines", vec![b"one\r\n\ntwo ".into(), b"\xff\xfea\0\n\0b\0".into()], |input| {
            use_rows(&Parameters::lines(&file("lines.txt", input)?)?)
        }),
        texts("range", &["1-100", "0-100:5", "7"], |input| use_rows(&Parameters::array(&text(input))?)),
        texts("placeholders", &["sim {alpha} --n={id} {{x}} {print$1}", "env A=1 sh -c echo sh {beta}"], |input| {
            let columns = ["alpha".into(), "beta".into()];
            Template::parse(&words(input), &columns).map(|template| drop(template.expand(1, &columns)))
        }),
        texts(
            "sort-order",
            &["u64", "f64 reverse", "record:10:4", "lines separator=44, key=2.2,3.1nr key=1bf unique"],
            |input| {
                let sort = Procedure::Sort(Collation::try_from(text(input)).map_err(Error::msg)?);
                let records = b"b,-1.5e,x\n a,\xff2\n\n,,\n".repeat(2).into();
                sort.run(
                    &[records],
                    &mut [Vec::new()],
                    &mut Workspace::new(1 << 20, Pager::new(1 << 20, std::env::temp_dir()))?,
                )
                .map(drop)
            },
        ),
        texts(
            "streaming",
            &[STREAMING, "--input a --output o --mapper cat --reducer aggregate --reducers 3"],
            |input| Invocation::parse(&words(input), Disk::Foreign).map(drop),
        ),
        texts("net", &NETS, |input| bags::run_net(&text(input))),
        texts("cel", &EXPRESSIONS, |input| bags::run_net(&CEL_NET.replace("EXPRESSION", &text(input)))),
        texts("pnml", &[PNML], |input| gleaner_petri::load(&file("net.pnml", input)?).map(drop)),
        texts("net-without-values", &NETS[..4], |input| gleaner_petri::load(&file("net.toml", input)?).map(drop)),
        texts("edit", &EDITS.map(|edit| format!("{edit}\n{}", NETS[2])).each_ref().map(String::as_str), |input| {
            let input = text(input);
            let (edit, net) = input.split_once('\n').context("no net")?;
            let edited = gleaner_editor::apply(net, &[serde_json::from_str::<Edit>(edit)?])?;
            Outline::of(&edited).map(drop).ok().context("no outline")
        }),
        texts("policy", &[POLICY], |input| {
            let (policy, labels) = (Policy::parse("policy", &text(input))?, ["lab".into()].into());
            policy.rules_at(WeekTime { day: 6, minute: 1439 }, &labels, Default::default());
            policy.updates(&labels);
            Ok(())
        }),
        texts("requirements", &["python==3.11\nscipy>=1.0 \\\n ; os_name == 'nt' # why\n-i x\n"], |input| {
            gleaner_python::Requirements::read(&file("requirements.txt", input)?).map(|read| drop(read.fingerprint()))
        }),
        texts("slurm-hosts", &["login,ada@node[01-04,07],r[1-2]n[8-9]"], |input| {
            text(input).parse::<gleaner_launch::HostList>().map(drop).map_err(Error::msg)
        }),
        texts("pbs-hosts", &["a\na\nb.example\na\n"], |input| {
            gleaner_launch::parse_node_file(&text(input)).first().map(drop).context("no host")
        }),
        binary("sub-net", sub_nets::samples(), sub_nets::run),
        binary("bag", bags::samples(), |input| bags::run(input, None)),
        binary(
            "retried-bag",
            bags::samples().into_iter().filter(|bag| bags::retry(bag).is_ok()).collect(),
            bags::retry,
        ),
    ]
}

pub fn sources(net: &str) -> Result<Sources> {
    Sources::from_texts(&[("net.toml", net), ("fan.toml", NETS[0])])
}

const STREAMING: &str = "jar s.jar -D stream.num.map.output.key.fields=2 -D mapreduce.job.reduces=4 \
    -D mapreduce.partition.keypartitioner.options=-k1,2 -D mapreduce.partition.keycomparator.options=-k2.1,2nr \
    -D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator \
    -files m.py#map -input x,{y,z} -output file:/o -mapper map -reducer cat -cmdenv A=b \
    -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
const CEL_NET: &str = r#"
    [places]
    n = { type = "int", tokens = [27, -9223372036854775808, 0] }
    out = { type = "string", output = true }
    [transitions.show]
    take = "n"
    give.out = """string(EXPRESSION)"""
"#;
const EXPRESSIONS: [&str; 6] = [
    "n % 2 == 0 && !(n in [1, 2]) ? n / -1 : abs(3 * n + 1) - int(2.5e3)",
    "range(1, 5).map(x, x * n).filter(x, x >= 2).sort().sum() + [[1], [2]].flatten()[1]",
    "{'a': [n, 2], 'b': [3]}.values().all(x, size(x) < max(1, 2)) || has({'k': 1}.k)",
    "' é,b '.trim().split(',').join('-').replace('b', string(float(n))).matches('^(é|a)+-[0-9]{1,3}')",
    "[{'k': 2.0}, {'k': 0.0 / 0.0}, {'k': 1.5}].sort_by('k').exists_one(x, x.k > min([1.0, 2.0]))",
    "'abc'.startsWith('a') && 'x'.contains(string(int('12'))) && {'a': 1}.keys()[0].endsWith('')",
];
const EDITS: [&str; 8] = [
    r#"{"op":"add_place","name":"more"}"#,
    r#"{"op":"rename_place","name":"model","to":"part"}"#,
    r#"{"op":"remove_place","name":"licence"}"#,
    r#"{"op":"rename_transition","name":"solve","to":"work"}"#,
    r#"{"op":"connect","arc":{"key":"give","place":"model","transition":"solve"}}"#,
    r#"{"op":"disconnect","arc":{"key":"take","place":"licence","transition":"solve"}}"#,
    r#"{"op":"set","path":["places","licence","tokens"],"value":"[1, 2]"}"#,
    r#"{"op":"unset","path":["transitions","solve","run"]}"#,
];
const PNML: &str = r#"<?xml version="1.0" encoding="UTF-8"?><pnml><net id="n" type="P/T net"><page id="g">
    <place id="p"><name><text>a</text></name><initialMarking><text>2</text></initialMarking></place>
    <place id="q"><capacity><value>0</value></capacity><initialMarking><value>Default,4</value></initialMarking></place>
    <referencePlace id="r" ref="q"/><transition id="t"/><arc source="t" target="r"/>
    <arc source="p" target="t"><inscription><text>2</text></inscription><type value="normal"/></arc></page></net></pnml>"#;
const POLICY: &str = "wake_every = '2h'\npin_version = '1.2.3'\nmemory = '1.5G'\n[[schedule]]\ndays = 'mon-fri,sun'\n\
    hours = '18:00-08:30'\ncores = '50%'\nbandwidth = '20 Mbit/s'\n[label.lab]\nidle_after = '1m'\ncores = 2\n";

fn release() -> ReleaseName {
    ReleaseName::new("1.2.3-rc.1", "linux-x86_64").unwrap()
}

fn requests() -> Vec<Vec<u8>> {
    let time = std::time::Duration::MAX;
    let publish = Request::Publish { name: release(), bytes: 1, stage_time: time, trial_time: time };
    let upload =
        Request::Upload(gleaner_core::Block { id: gleaner_core::BlockId(Hash([1; 32])), section_bytes: [1].into() });
    [publish, upload, Request::Upkeep(upkeep::Request::FetchRelease(release()))].iter().map(encode).collect()
}

fn reports() -> Vec<u8> {
    encode(&vec![Report::Changed(gleaner_core::WorkerId(1), Default::default(), Default::default())])
}

/// Plain, and compressed.
fn sections() -> Vec<Vec<u8>> {
    let on_wire = |frame: Vec<u8>| [&(frame.len() as u32).to_le_bytes()[..], &frame, &Hash::of(&SECTION).0].concat();
    [SECTION.into(), zstd::bulk::compress(&SECTION, 1).unwrap()].map(on_wire).into()
}

fn use_rows(parameters: &Parameters) -> Result<()> {
    for row in [0, parameters.len().saturating_sub(1)] {
        assert_eq!(parameters.row(row).len(), parameters.columns().len());
    }
    Ok(())
}

fn text(input: &[u8]) -> String {
    String::from_utf8_lossy(input).into()
}

fn words(input: &[u8]) -> Vec<String> {
    text(input).split(' ').map(String::from).collect()
}

fn file(name: &str, input: &[u8]) -> Result<PathBuf> {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    let path = FOLDER.with(|folder| folder.path().join(name));
    // Writing over a file would wait for the disk.
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, input)?;
    Ok(path)
}

fn at_once<T>(reading: impl Future<Output = T>) -> T {
    match pin!(reading).poll(&mut std::task::Context::from_waker(Waker::noop())) {
        Poll::Ready(read) => read,
        Poll::Pending => unreachable!("memory never has to be waited for"),
    }
}
