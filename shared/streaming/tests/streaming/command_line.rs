//! Flags, settings and paths.

use crate::rig::{parse, parse_job};
use gleaner_core::BadInput;
use gleaner_streaming::respell;
use std::fs;
use tempfile::TempDir;

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn folder(files: &str) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    for file in words(files).iter().map(|file| folder.path().join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    let path = folder.path().to_str().unwrap().to_owned();
    (folder, path)
}

#[test]
fn both_spellings_mean_the_same() {
    let hadoop = "jar s.jar -D a=1 -Db=2 -jobconf c=3 -input x,{y,z} w -verbose -input file:///v -output file:/o \
        -mapper m -combiner c -reducer r --numReduceTasks 3 -cmdenv A=1 -lazyOutput";
    let ours = "--set a=1 -D b=2 --set=c=3 --input x {y,z} w /v -o /o --mapper=m --combiner c --reducer r \
        --reducers 3 --env A=1 --lazy-output";
    let (hadoop, ours) = (parse(&words(hadoop)).unwrap(), parse(&words(ours)).unwrap());
    assert_eq!(format!("{hadoop:?}"), format!("{ours:?}"));
    assert_eq!((ours.inputs.join(" "), ours.reducers, ours.attempts), ("x {y,z} w /v".into(), 3, 4));
}

#[test]
fn options_of_every_job_are_left_alone() {
    let arguments: Vec<String> = words("--local --priority -2 --memory=1G -h").into_iter().map(Into::into).collect();
    assert_eq!(respell(&arguments).unwrap(), arguments);
}

#[test]
fn settings_reach_the_driver_under_either_name() {
    let job = parse_job(&words(
        "-Dmapreduce.job.reduces=9 -Dmapred.reduce.tasks=5 -Dmapred.job.name=n -Dmapred.map.tasks=6 \
        -Dmapred.max.split.size=100 -Dmapred.map.max.attempts=2 -Dmapred.line.input.format.linespermap=3 \
        -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat -Dmapred.output.compress=true",
    ))
    .unwrap();
    assert_eq!((job.reducers, job.name.as_deref(), job.maps_hint, job.attempts), (5, Some("n"), Some(6), 2));
    assert_eq!((job.split_bytes, job.lines_per_map, job.part_extension), (Some(100), Some(3), ".deflate"));
    assert_eq!(parse_job(&["-Dmapred.min.split.size=1"]).unwrap().split_bytes, None);
}

#[test]
fn what_would_change_the_result_is_refused_by_name() {
    for (arguments, name) in [
        ("-mapper com.example.MyMapper", "com.example.MyMapper"),
        ("-reducer org.apache.hadoop.mapred.lib.LongSumReducer", "LongSumReducer"),
        ("-partitioner com.example.KeyFieldBasedPartitioner", "com.example.KeyFieldBasedPartitioner"),
        ("-inputformat SequenceFileAsTextInputFormat", "SequenceFileAsTextInputFormat"),
        ("-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat", "SequenceFileOutputFormat"),
        ("-io typedbytes", "typedbytes"),
        ("-inputreader StreamXmlRecord", "-inputreader"),
        ("-conf site.xml", "-conf"),
        ("-outptu x", "-outptu"),
        ("-input hdfs://namenode/data", "hdfs://namenode/data"),
        ("-files s3a://bucket/key", "s3a://bucket/key"),
        ("-Dmapred.output.key.comparator.class=My.Own", "My.Own"),
        ("-Dmapred.output.compress=true -Dmapred.output.compression.codec=SnappyCodec", "SnappyCodec"),
        ("-Dtextinputformat.record.delimiter=;", "textinputformat.record.delimiter"),
        ("-Dmapred.linerecordreader.maxlength=9", "mapred.linerecordreader.maxlength"),
        ("-Dmapred.input.pathFilter.class=x.Filter", "mapred.input.pathFilter.class"),
        ("-Dstream.num.map.output.key.field=2", "stream.num.map.output.key.field"),
        ("-Dstream.num.map.output.key.fields=two", "stream.num.map.output.key.fields"),
        ("-Dmapred.text.key.comparator.options=-k1,1f", "mapred.text.key.comparator.options"),
        ("-Da=1 -Db=${a}", "b=${a}"),
        ("-D nothing", "nothing"),
        ("-mapper", "-mapper"),
    ] {
        let error = parse_job(&words(arguments)).unwrap_err();
        assert!(error.is::<BadInput>() && error.to_string().contains(name), "{arguments}: {error}");
    }
}

#[test]
fn what_leaves_the_result_alone_is_accepted_without_a_word() {
    let harmless = "-Dmapreduce.map.memory.mb=4096 -Dmapred.job.queue.name=q -Dmapreduce.map.speculative=false \
        -Dmapred.map.output.compression.codec=SnappyCodec -Dmapred.output.compression.codec=SnappyCodec \
        -Dmapred.output.key.class=org.apache.hadoop.io.Text -Dmy.class=${x} -io text -fs file:/// -jt local -libjars a.jar \
        -mapper org.apache.hadoop.mapred.lib.IdentityMapper -reducer mapper.R";
    assert_eq!(parse_job(&words(harmless)).unwrap().notes, [""; 0]);
    let suspect =
        ["-Dmapred.text.key.comparator.options=-rn", r"-Dstream.map.output.field.separator=\t", "-mapper", "a | b"];
    assert_eq!(parse_job(&suspect).unwrap().notes.len(), 3);
}

#[test]
fn commands_split_into_words_as_in_hadoop() {
    let job = parse_job(&["-mapper", r#"cut  -d' ' "it's" a\ b '' 'open"#]).unwrap();
    assert_eq!(Vec::from_iter(job.job.commands()), [["cut", "-d", " ", "it's", r"a\", "b", "open"]]);
}

#[test]
fn shipped_files_are_named_and_run_from_the_tasks_folder() {
    let (_folder, root) = folder("src/map.py reduce.py other/map.py env.tgz");
    let line = "-file ROOT/src/map.py -files ROOT/reduce.py#r,file://ROOT/src/map.py -archives ROOT/env.tgz#env \
        -mapper ROOT/src/map.py -reducer r"
        .replace("ROOT", &root);
    let job = parse_job(&words(&line)).unwrap();
    let names: Vec<&str> = job.files.iter().chain(&job.archives).map(|(_, name)| name.as_str()).collect();
    assert_eq!(
        (names, Vec::from_iter(job.job.commands()).concat().join(" ")),
        (vec!["map.py", "r", "env"], "./map.py ./r".into())
    );
    for (files, cause) in
        [("ROOT/src/map.py,ROOT/other/map.py", "both be map.py"), ("ROOT/reduce.py#../x", "plain name")]
    {
        assert!(parse_job(&["-files", &files.replace("ROOT", &root)]).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn inputs_are_listed_as_hadoop_lists_them() {
    let (_folder, root) = folder("a/1 a/2 a/_SUCCESS a/.crc a/_logs/x b/3 b/deep/4 c[1] {d} e.snappy");
    let list = |input: &str, setting: &str| match parse(&["-input", &format!("{root}/{input}"), "-o", "o", setting])
        .unwrap()
        .list_inputs()
    {
        Ok(files) => {
            files.iter().map(|file| file.strip_prefix(&root).unwrap().to_str().unwrap()).collect::<Vec<_>>().join(" ")
        }
        Err(error) => error.to_string(),
    };
    for (input, expected) in [
        ("a", "a/1 a/2"),
        ("a/*", "a/1 a/2"),
        ("b/*", "b/3 b/deep/4"),
        ("{b/{3,deep},a/[^1]}", "a/2 b/3 b/deep/4"),
        ("**/?", "a/1 a/2 b/3"),
        ("c[1]", "c[1]"),
        (r"\{?\}", "{d}"),
    ] {
        assert_eq!(list(input, "-Da=1"), expected, "{input}");
    }
    assert_eq!(list("b", "-Dmapred.input.dir.recursive=true"), "b/3 b/deep/4");
    for (input, cause) in
        [("b", "recursive=true"), ("z*", "no file"), ("a/_SUCCESS", "skipped"), ("e*", "snappy"), ("[", "glob")]
    {
        assert!(list(input, "-Da=1").contains(cause), "{input}");
    }
}
